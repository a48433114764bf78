import * as z from "zod";
import { type Call, requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { sleep } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { ExtractorParts } from "../extractor/parts.js";
import { extractorReportSchema } from "../extractor/report.js";
import { extractorOf } from "../extractor/settings.js";

export const extractorRun = operation({
  summary: "Draw facts from the episodes that are waiting now, without leaving it to the background",
  access: "admin",
  input: z.strictObject({ retry: fields.flag.optional().describe("Also try again the episodes that were set aside") }),
  output: () => extractorReportSchema().extend({ memories: z.number().describe("Facts that this call stored") }),
  async run(call: Call<ExtractorParts & Uses<"clock" | "replication" | "store" | "waits">>, { retry }) {
    const { store, clock, extractionQueue: queue, replication, waits } = call.parts;
    requireNetwork(call, "The extractor");
    if (!extractorOf(store)) {
      const hint = "Name a server with `fleetmem config set extractor.url URL`.";
      throw new FleetmemError("invalid_input", "No extractor is set.", hint);
    }
    await store.writeAsync(() => queue.resume({ retriesFailed: retry === true }));
    const extractor = await call.parts.extractor();
    const stop = (): void => void extractor.stop();
    let memories = 0;
    waits.wakers.add(stop);
    try {
      while (!waits.isEnded) {
        const step = await extractor.step();
        if (step.state === "worked") memories += step.memories;
        else if (step.state === "idle" || step.state === "down" || queue.pauseMs() > LIMITS.extractorPatienceMs) break;
        else await sleep(clock, LIMITS.extractorPollMs);
      }
    } finally {
      waits.wakers.delete(stop);
    }
    if (memories > 0 && replication.hasPeers()) await replication.exchangeNow();
    return { ...store.read(() => queue.report()), memories };
  },
});
