import * as z from "zod";
import * as fields from "../../../call/fields.js";
import { absolutePath, clearable, type Options, serverAddress } from "../../../call/setting.js";
import { formatDuration } from "../../../call/times.js";
import { expandPath } from "../../../store/home.js";

export const EMBEDDING_OPTIONS = {
  "embeddings.provider": {
    summary: "What makes vectors: none, a local model, or a server with OpenAI's API",
    schema: z.enum(["none", "local", "openai"]),
  },
  "embeddings.model": {
    summary: "The model's name, or its folder. Changing it embeds everything again",
    schema: clearable(z.string().transform((typed) => (/^[.~]|^[\\/]/.test(typed) ? expandPath(typed) : typed))),
  },
  "embeddings.url": {
    summary: "The address of the server, such as http://localhost:11434/v1",
    schema: clearable(serverAddress("embeddings.keyFile")),
  },
  "embeddings.keyFile": { summary: "A file that holds the server's API key", schema: clearable(absolutePath) },
  "embeddings.dir": {
    summary: "Where local models are downloaded to; homes may share it",
    schema: clearable(absolutePath),
  },
  "embeddings.idle": {
    summary: "How long the local model's process stays after its last use",
    schema: fields.duration,
    show: formatDuration,
  },
} satisfies Options;
