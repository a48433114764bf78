import type { OperationName } from "../operations/catalog.js";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/**
 * One operation at one address. Its input is the query string, the JSON body and the path's parameters together;
 * `{workspace}` goes to the caller instead.
 */
export interface Route {
  method: Method;
  path: string;
  operation: OperationName;
  /** Answers 201, or 200 when the result says `created: false`. */
  creates?: true;
  /** The result's `version` is its ETag. A write takes If-Match as its `base`, and a read takes If-None-Match. */
  versioned?: true;
}

export const WORKSPACE = "/v1/workspaces/{workspace}";

export const ROUTES: readonly Route[] = [
  { method: "POST", path: `${WORKSPACE}/memories`, operation: "remember", creates: true },
  { method: "GET", path: `${WORKSPACE}/memories`, operation: "list" },
  { method: "DELETE", path: `${WORKSPACE}/memories`, operation: "forgetAbout" },
  { method: "GET", path: `${WORKSPACE}/memories/{id}`, operation: "get", versioned: true },
  { method: "PATCH", path: `${WORKSPACE}/memories/{id}`, operation: "revise", versioned: true },
  { method: "DELETE", path: `${WORKSPACE}/memories/{id}`, operation: "forget" },
  { method: "GET", path: `${WORKSPACE}/memories/{id}/history`, operation: "history" },
  { method: "POST", path: `${WORKSPACE}/memories/{id}/restore`, operation: "restore", creates: true },
  { method: "POST", path: `${WORKSPACE}/recall`, operation: "recall" },
  { method: "POST", path: `${WORKSPACE}/import`, operation: "import" },
  { method: "GET", path: `${WORKSPACE}/export`, operation: "export" },

  { method: "GET", path: `${WORKSPACE}/changes`, operation: "changes" },
  { method: "GET", path: "/v1/workspaces", operation: "workspaceList" },
  { method: "GET", path: "/v1/status", operation: "status" },
];

/** In Hono's spelling. A document's path may have slashes. */
export function patternOf(path: string): string {
  return path.replace(/\{(\w+)\}/g, (_, name) => (name === "path" ? ":path{.+}" : `:${name}`));
}
