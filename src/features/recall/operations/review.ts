import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { filtersOf } from "../../../call/filters.js";
import { noticeOf } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import { memoryShape } from "../../../call/shapes.js";
import { isoTime } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import { shortId } from "../../../names.js";
import { latestFirst, Replacements } from "../../../records/replacements.js";
import { memoryOf } from "../../../records/report.js";
import { pacer } from "../../../store/pace.js";
import { shellWord } from "../../../text.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { REASONS, Review } from "../current/review.js";
import { Scope } from "../index/scope.js";
import type { RecallParts } from "../parts.js";

export const review = operation({
  summary: "Find memories that seem to be duplicates or out of date, with the command that settles each",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    limit: fields.limit(20, LIMITS.reviewGroups),
    about: fields.filterFields.about,
    until: fields.filterFields.until,
    scan: fields.limit(LIMITS.reviewedMemories, LIMITS.reviewedMemories).describe("How many memories to look at"),
    after: z
      .string()
      .regex(/^-?\d+\.\d+$/, "is not the `next` of an earlier call")
      .optional()
      .describe("The `next` of the call before"),
    ...fields.readFields,
  }),
  output: () =>
    z.object({
      groups: z.array(
        z.object({
          reason: z.enum(REASONS),
          memories: z.array(z.object(memoryShape())).describe("The one to keep, then those that it would replace"),
          command: z.string().describe("Makes it so. Nothing is lost"),
        }),
      ),
      next: z.string().nullable().describe("Set if there are earlier memories than those that were looked at"),
      ...readShape(),
    }),
  async run(call: Call<ReadParts & RecallParts>, input) {
    const { parts, caller, origin } = call;
    const { store, records, clock, replication } = parts;
    const workspace = call.workspace();
    // The search takes too long for one snapshot, so it comes before the read that reports it.
    if (!caller.local && !origin.replay)
      await (input.fresh ? replication.catchUp([workspace]) : replication.beforeRead());
    const startMs = clock.now();
    const filters = filtersOf(call, { ...input, kind: "memory" }, startMs);
    const scope = new Scope(store, [records.logOf(workspace) ?? 0], { ...filters, current: true }, startMs);
    const newest = store.read(() => scope.newest(input.scan, input.after?.split(".").map(Number) as [number, number]));
    const oldest = newest[input.scan - 1];
    const search = new Review(parts, filters, startMs);
    const pace = pacer(clock);
    for (const candidate of newest.sort(latestFirst)) {
      if (search.groups.length > input.limit) break;
      store.read(() => search.look(candidate));
      await pace();
    }
    const rest =
      search.groups.length > input.limit
        ? "There are more groups. Settle these, or raise the limit."
        : oldest && `The newest ${input.scan} memories were reviewed. To go on, review until ${isoTime(oldest.at)}.`;

    return reading(call, [workspace], input, (nowMs) => {
      const replacements = new Replacements(store, nowMs);
      const groups = search.groups.slice(0, input.limit).flatMap(({ reason, refs }) => {
        const memories = refs.flatMap((ref) => {
          const record = records.load(ref);
          return (record && memoryOf(record, replacements)) ?? [];
        });
        const ids = memories.map(({ id }) => shortId(id));
        const command = `fleetmem revise ${ids.join(" --replaces ")} --workspace ${shellWord(workspace)}`;
        return memories.length === refs.length ? { reason, memories, command } : [];
      });
      return { groups, next: oldest ? `${oldest.at}.${oldest.born}` : null, ...noticeOf(rest) };
    });
  },
});
