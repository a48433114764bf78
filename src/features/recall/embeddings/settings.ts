import * as z from "zod";
import { absolutePath, clearable, type Options } from "../../../call/setting.js";

export const EMBEDDING_OPTIONS = {
  "embeddings.provider": {
    summary: "What makes vectors: none, a local model, or a server with OpenAI's API",
    schema: z.enum(["none", "local", "openai"]),
  },
  "embeddings.model": {
    summary: "The model's name. Changing it embeds everything again",
    schema: clearable(z.string()),
  },
  "embeddings.url": {
    summary: "The address of the server, such as http://localhost:11434/v1",
    schema: clearable(
      z
        .url({ protocol: /^https?$/, error: "must be an http or https address", abort: true })
        .refine((url) => !new URL(url).username && !new URL(url).password, {
          error: "must hold no key: set embeddings.keyFile",
        }),
    ),
  },
  "embeddings.keyFile": { summary: "A file that holds the server's API key", schema: clearable(absolutePath) },
  "embeddings.dir": {
    summary: "Where local models and their runtime are kept; homes may share it",
    schema: clearable(absolutePath),
  },
} satisfies Options;
