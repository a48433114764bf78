import { readFileSync } from "node:fs";
import * as z from "zod";
import { messageOf } from "../../../errors.js";
import { parseJsonOr } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import { type Embedder, EmbedderBusy } from "./embedder.js";

const Answer = z.object({ data: z.array(z.object({ index: z.int().optional(), embedding: z.unknown() })) });
/** OpenAI, vLLM and llama.cpp nest the message; Ollama sometimes does not. */
const Refusal = z.object({
  error: z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]),
});
const REASON_CHARS = 300;

/** Takes a server's address, its API base or the full route. */
function embeddingsRoute(address: string): URL {
  const url = new URL(address);
  const path = url.pathname.replace(/\/+$/, "") || "/v1";
  url.pathname = path.endsWith("/embeddings") ? path : `${path}/embeddings`;
  return url;
}

async function jsonOf(response: Response): Promise<unknown> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of response.body ?? []) {
    bytes += piece.length;
    if (bytes > LIMITS.embedderAnswerBytes)
      throw new Error(`its answer is longer than ${LIMITS.embedderAnswerBytes} bytes`);
    pieces.push(piece);
  }
  return parseJsonOr(Buffer.concat(pieces).toString());
}

export interface EndpointOptions {
  url: string;
  model: string;
  /** A file that holds the API key. The key itself is never stored in the home. */
  keyFile: string | null;
}

/** Any server with OpenAI's `POST /v1/embeddings`. */
export class EndpointEmbedder implements Embedder {
  private readonly route: URL;

  constructor(private readonly options: EndpointOptions) {
    this.route = embeddingsRoute(options.url);
  }

  async embed(texts: readonly string[], signal: AbortSignal): Promise<unknown[]> {
    const { model, keyFile } = this.options;
    const key = (keyFile ? readFileSync(keyFile, "utf8") : process.env.FLEETMEM_EMBEDDINGS_KEY)?.trim();
    // An error is stored and shown by `status`, and may quote the key.
    const withoutKey = (text: string): string => (key ? text.replaceAll(key, "…") : text);
    let response: Response;
    let body: unknown;
    try {
      response = await fetch(this.route, {
        method: "POST",
        headers: { "content-type": "application/json", ...(key ? { authorization: `Bearer ${key}` } : {}) },
        body: JSON.stringify({ model, input: texts, encoding_format: "float" }),
        // Texts go only to the address that the user named.
        redirect: "error",
        signal,
      });
      body = await jsonOf(response);
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error);
      throw new Error(`${this.route.origin} did not answer: ${withoutKey(cause)}.`);
    }
    if (!response.ok) {
      const reason = withoutKey(Refusal.safeParse(body).data?.error ?? response.statusText).slice(0, REASON_CHARS);
      const message = `${this.route.origin} answered ${response.status}: ${reason}`;
      if (response.status !== 429) throw new Error(message);
      throw new EmbedderBusy(message, 1000 * Number(response.headers.get("retry-after")) || 0);
    }
    const data = Answer.safeParse(body).data?.data;
    if (!data) throw new Error(`${this.route.origin} did not answer in the shape of OpenAI's embeddings API.`);
    const byIndex = new Map(data.map(({ index, embedding }, place) => [index ?? place, embedding]));
    return data.map((_, place) => byIndex.get(place));
  }

  close(): void {}
}
