import type * as z from "zod";
import type { OperationName } from "../operations/catalog.js";
import { ONE_DOCUMENT } from "./one-document.js";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export type Fields = Record<string, unknown>;

/** For a route whose shapes differ from its operation's. */
export interface Adapter {
  /** The operation's field that the route fills. */
  replaces: string;
  input(given: Fields): Fields;
  result(result: Fields): Fields;
  resultSchema(schema: z.ZodType): z.ZodType;
}

/**
 * One operation at one address. Its input is the query string, the JSON body and the path's parameters together;
 * `{workspace}` goes to the caller instead.
 */
export interface Route {
  method: Method;
  path: string;
  operation: OperationName;
  /** Answers 201, or 200 for a repeat and for a PUT over an earlier version. */
  creates?: true;
  /** The result's `version` is its ETag. A write takes If-Match as its `base`, and a read takes If-None-Match. */
  versioned?: true;
  /** It can make memories, which never get a session by default. Other writes fall back on the token's own. */
  needsSession?: true;
  adapter?: Adapter;
}

export const WORKSPACE = "/v1/workspaces/{workspace}";

const DOCUMENT = `${WORKSPACE}/documents/{path}`;

export const ROUTES: readonly Route[] = [
  { method: "POST", path: `${WORKSPACE}/memories`, operation: "remember", creates: true, needsSession: true },
  { method: "GET", path: `${WORKSPACE}/memories`, operation: "list" },
  { method: "DELETE", path: `${WORKSPACE}/memories`, operation: "forgetAbout" },
  { method: "GET", path: `${WORKSPACE}/memories/{id}`, operation: "get", versioned: true },
  { method: "PATCH", path: `${WORKSPACE}/memories/{id}`, operation: "revise", versioned: true },
  { method: "DELETE", path: `${WORKSPACE}/memories/{id}`, operation: "forget" },
  { method: "GET", path: `${WORKSPACE}/memories/{id}/history`, operation: "history" },
  {
    method: "POST",
    path: `${WORKSPACE}/memories/{id}/restore`,
    operation: "restore",
    creates: true,
    needsSession: true,
  },
  { method: "POST", path: `${WORKSPACE}/recall`, operation: "recall" },
  { method: "POST", path: `${WORKSPACE}/import`, operation: "import", needsSession: true },
  { method: "GET", path: `${WORKSPACE}/export`, operation: "export" },

  // A path has slashes, so nothing can follow it: the other things to do with a document have prefixes of their own.
  { method: "GET", path: `${WORKSPACE}/documents`, operation: "stateList" },
  { method: "GET", path: DOCUMENT, operation: "stateRead", versioned: true, adapter: ONE_DOCUMENT },
  { method: "PUT", path: DOCUMENT, operation: "stateWrite", versioned: true, creates: true },
  { method: "POST", path: DOCUMENT, operation: "stateAppend", versioned: true },
  { method: "DELETE", path: DOCUMENT, operation: "stateDelete" },
  { method: "GET", path: `${WORKSPACE}/document-history/{path}`, operation: "stateHistory" },
  { method: "POST", path: `${WORKSPACE}/resolutions`, operation: "stateResolve", versioned: true },
  { method: "POST", path: `${WORKSPACE}/transfers`, operation: "stateTransfer", versioned: true },
  { method: "POST", path: `${WORKSPACE}/proposals`, operation: "statePropose", creates: true },
  { method: "POST", path: `${WORKSPACE}/proposals/{id}/accept`, operation: "stateAccept" },
  { method: "POST", path: `${WORKSPACE}/proposals/{id}/decline`, operation: "stateDecline" },
  { method: "POST", path: `${WORKSPACE}/init`, operation: "stateInit", creates: true },
  { method: "GET", path: `${WORKSPACE}/decisions`, operation: "decisions" },
  { method: "POST", path: `${WORKSPACE}/decisions`, operation: "decide", creates: true },
  { method: "POST", path: `${WORKSPACE}/write-backs`, operation: "writeBack", creates: true, needsSession: true },

  { method: "GET", path: `${WORKSPACE}/preflight`, operation: "preflight" },
  { method: "GET", path: `${WORKSPACE}/brief`, operation: "brief" },
  { method: "GET", path: "/v1/obligations", operation: "obligations" },
  { method: "POST", path: "/v1/obligations/{id}/reconcile", operation: "reconcile" },
  { method: "GET", path: "/v1/policy", operation: "policyShow" },
  { method: "POST", path: "/v1/guard/evaluate", operation: "guardEvaluate" },

  { method: "GET", path: `${WORKSPACE}/changes`, operation: "changes" },
  { method: "GET", path: "/v1/workspaces", operation: "workspaceList" },
  { method: "GET", path: "/v1/status", operation: "status" },
];

/** In Hono's spelling. A document's path may have slashes. */
export function patternOf(path: string): string {
  return path.replace(/\{(\w+)\}/g, (_, name) => (name === "path" ? ":path{.+}" : `:${name}`));
}
