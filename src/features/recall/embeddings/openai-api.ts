// What the embedder and the extractor share of OpenAI's HTTP API.
import { readFileSync } from "node:fs";
import * as z from "zod";
import { messageOf } from "../../../errors.js";
import { parseJsonOr } from "../../../json.js";

/** OpenAI, vLLM and llama.cpp nest the message; Ollama sometimes does not. */
const RefusalBody = z.object({
  error: z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]),
});
const REASON_CHARS = 300;

/** The server answered with an error status. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
    /** The header: seconds, or a date. */
    readonly retryAfter: string | null,
  ) {
    super(message);
  }
}

/** The server answered, at greater length than is read. */
export class AnswerTooLong extends Error {}

/** Takes a server's address, its API base or the full route. */
export function routeOf(address: string, ending: string): URL {
  const url = new URL(address);
  const path = url.pathname.replace(/\/+$/, "") || "/v1";
  url.pathname = path.endsWith(ending) ? path : path + ending;
  return url;
}

/** Read for each request, so that a key can be changed under a running process. It is never stored in the home. */
export function apiKey(keyFile: string | null, otherwise?: string): string | undefined {
  return (keyFile ? readFileSync(keyFile, "utf8") : otherwise)?.trim();
}

/** Undefined if it is longer. */
async function textOf(response: Response, maxBytes: number): Promise<string | undefined> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of response.body ?? []) {
    bytes += piece.length;
    if (bytes > maxBytes) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces).toString();
}

export interface Posting {
  key: string | undefined;
  maxBytes: number;
  signal: AbortSignal;
}

/** The answer's JSON, or undefined if it is something else. */
export async function postJson(route: URL, request: object, { key, maxBytes, signal }: Posting): Promise<unknown> {
  // An error is stored and shown by `status`, and may quote the key.
  const withoutKey = (text: string): string => (key ? text.replaceAll(key, "…") : text);
  let response: Response;
  let text: string | undefined;
  try {
    response = await fetch(route, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key ? { authorization: `Bearer ${key}` } : {}) },
      body: JSON.stringify(request),
      // Texts go only to the address that the user named.
      redirect: "error",
      signal,
    });
    text = await textOf(response, maxBytes);
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    throw new Error(`${route.origin} did not answer: ${withoutKey(cause)}.`);
  }
  if (text === undefined)
    throw new AnswerTooLong(`${route.origin} did not answer: its answer is longer than ${maxBytes} bytes.`);
  const body = parseJsonOr(text);
  if (response.ok) return body;
  const reason = withoutKey(RefusalBody.safeParse(body).data?.error ?? response.statusText).slice(0, REASON_CHARS);
  const { status, headers } = response;
  throw new Refusal(`${route.origin} answered ${status}: ${reason}`, status, headers.get("retry-after"));
}
