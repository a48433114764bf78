import type { Uses } from "../../call/parts.js";
import type { Embeddings } from "./embeddings/embeddings.js";

export type RecallParts = Uses<"records" | "store"> & { embeddings: Embeddings };
