import type * as z from "zod";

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
 * An operation's address in the HTTP API. Its input is the query string, the JSON body and the path's parameters
 * together; `{workspace}` goes to the caller instead.
 */
export interface Address {
  method: Method;
  path: string;
  /** Answers 201, or 200 for a repeat and for a PUT over an earlier version. */
  creates?: true;
  /** The result's `version` is its ETag. A write takes If-Match as its `base`, and a read takes If-None-Match. */
  versioned?: true;
  /** It can make memories, which never get a session by default. Other writes fall back on the token's own. */
  needsSession?: true;
  adapter?: Adapter;
}

export const WORKSPACE = "/v1/workspaces/{workspace}";

export function route(method: Method, path: string, options: Omit<Address, "method" | "path"> = {}): Address {
  return { method, path, ...options };
}
