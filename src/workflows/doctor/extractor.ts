import type { Uses } from "../../call/parts.js";
import type { ExtractorParts } from "../../features/episodes/extractor/parts.js";
import { extractorOf, PERSONAL_NOTICES } from "../../features/episodes/extractor/settings.js";
import { type Check, failed, passed } from "./check.js";

export type ExtractorCheckParts = ExtractorParts & Uses<"store">;

/** It goes by what the extractor last did, since a request may cost money. */
export function checkExtractor({ store, extractionQueue }: ExtractorCheckParts): Check[] {
  if (!extractorOf(store)) return [];
  const report = extractionQueue.report();
  const backlog = `Episodes waiting: ${report.pending}; set aside: ${report.failed}.`;
  if (report.error !== null && report.pending + report.failed > 0) {
    const mend = "Start the server, or correct extractor.url, extractor.model or extractor.keyFile.";
    return [failed("extractor", `${backlog} ${report.error}`, `${mend} Then run \`fleetmem extractor run --retry\`.`)];
  }
  if (report.failed > 0) return [failed("extractor", backlog, "Run `fleetmem extractor run --retry`.")];
  return [passed("extractor", [backlog, PERSONAL_NOTICES[report.personal] ?? []].flat().join(" "))];
}
