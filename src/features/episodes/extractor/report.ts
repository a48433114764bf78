import * as z from "zod";

export function extractorReportSchema() {
  return z.object({
    pending: z.number().describe("Episodes that wait for the extractor"),
    failed: z.number().describe("Episodes set aside because the extractor failed on them every time"),
    error: z.string().nullable().describe("Why the last request failed, until one succeeds"),
    personal: z
      .enum(["local", "withheld", "sent"])
      .describe("Personal episodes: the extractor is on this machine, or else they are withheld from it, or sent"),
  });
}
