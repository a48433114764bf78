import * as z from "zod";
import { LIMITS } from "../../../limits.js";
import { type Embedder, EmbedderBusy } from "./embedder.js";
import { apiKey, postJson, Refusal, routeOf } from "./openai-api.js";

const Answer = z.object({ data: z.array(z.object({ index: z.int().optional(), embedding: z.unknown() })) });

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
    this.route = routeOf(options.url, "/embeddings");
  }

  async embed(texts: readonly string[], signal: AbortSignal): Promise<unknown[]> {
    const { model, keyFile } = this.options;
    const posting = {
      key: apiKey(keyFile, process.env.FLEETMEM_EMBEDDINGS_KEY),
      maxBytes: LIMITS.embedderAnswerBytes,
      signal,
    };
    const body = await postJson(this.route, { model, input: texts, encoding_format: "float" }, posting).catch(
      (error: unknown) => {
        if (!(error instanceof Refusal && error.status === 429)) throw error;
        throw new EmbedderBusy(error.message, 1000 * Number(error.retryAfter) || 0);
      },
    );
    const data = Answer.safeParse(body).data?.data;
    if (!data) throw new Error(`${this.route.origin} did not answer in the shape of OpenAI's embeddings API.`);
    const byIndex = new Map(data.map(({ index, embedding }, place) => [index ?? place, embedding]));
    return data.map((_, place) => byIndex.get(place));
  }

  close(): void {}
}
