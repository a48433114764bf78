import type { Extractor } from "./extractor.js";
import type { ExtractionQueue } from "./queue.js";

export interface ExtractorParts {
  extractionQueue: ExtractionQueue;
  /** Loaded on first use. */
  extractor(): Promise<Extractor>;
}
