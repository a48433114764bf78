import * as z from "zod";
import type { Shape } from "../../../call/shapes.js";
import type { EmbeddingsReport } from "./embeddings.js";

export function embeddingsShape(): Shape<EmbeddingsReport> {
  return {
    provider: z.enum(["none", "local", "openai"]),
    model: z.string().nullable(),
    pending: z.number().describe("Records that wait for their vectors"),
    failed: z.number().describe("Records set aside because the embedder failed on them every time"),
    error: z.string().nullable(),
  };
}
