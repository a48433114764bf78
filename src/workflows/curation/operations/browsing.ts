import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { type Infer, memoryShape } from "../../../call/shapes.js";
import { isoTime } from "../../../clock.js";
import { MEMORY } from "../../../features/memory/kinds.js";
import { type MemoryRecord, requireMemory } from "../../../features/memory/memory.js";
import { lastRestored, retainedVersion } from "../../../features/memory/restore.js";
import { LIMITS } from "../../../limits.js";
import { ACTION } from "../../../log/header.js";
import { epochMsOf } from "../../../log/hybrid-time.js";
import { foldName } from "../../../names.js";
import type { Records } from "../../../records/records.js";
import { Replacements } from "../../../records/replacements.js";
import { memoryOf } from "../../../records/report.js";
import { pacer } from "../../../store/pace.js";

type Parts = Uses<"clock" | "records" | "store">;

function forgottenSchema() {
  const text = z.string();
  return z.object({ id: text, text, subject: text, agent: text, forgottenBy: text, forgottenAt: text });
}

export type Forgotten = Infer<typeof forgottenSchema>;

/** In the order in which this node heard of it, latest first. */
const FORGOTTEN = `
  SELECT r.ref, min(v.slot) AS slot FROM records r NOT INDEXED CROSS JOIN versions v ON v.ref = r.ref
  WHERE r.live = 0 AND r.log = ? AND r.kind = ${MEMORY} AND v.action = ${ACTION.forget}
    AND EXISTS (SELECT 1 FROM versions p CROSS JOIN bodies b ON b.slot = p.slot WHERE p.ref = r.ref)
  GROUP BY r.ref HAVING min(v.slot) < ? ORDER BY 2 DESC`;

/** Undefined where it cannot be restored, or has been. */
function reportForgotten(records: Records, record: MemoryRecord): Forgotten | undefined {
  const content = lastRestored(records, record) === record && retainedVersion(records, record)?.content;
  const forget = content && records.history(record).findLast(({ action }) => action === ACTION.forget);
  if (!content || !forget) return undefined;
  const { id, agent } = record;
  const { text, subject } = content;
  return { id, text, subject, agent, forgottenBy: forget.agent, forgottenAt: isoTime(epochMsOf(forget.time)) };
}

export const forgotten = operation({
  summary: "List the forgotten memories that can still be restored, latest first",
  access: "admin",
  input: z.strictObject({
    query: z.string().max(LIMITS.queryChars).optional().describe("Words that its text, subject or agents all hold"),
    limit: fields.limit(50, LIMITS.listResults),
    after: fields.count.optional().describe("The `next` of the page before"),
  }),
  output: () => z.object({ results: z.array(forgottenSchema()), next: z.number().nullable() }),
  async run(call: Call<Parts>, { query = "", limit, after = Number.MAX_SAFE_INTEGER }) {
    const { store, records, clock } = call.parts;
    const words = foldName(query).split(/\s+/);
    const pace = pacer(clock);
    const results: Forgotten[] = [];
    for (const [ref, slot] of store.values<[number, number]>(FORGOTTEN).all(records.logOf(call.workspace()), after)) {
      await pace();
      const found = store.read(() => reportForgotten(records, records.load(ref) as MemoryRecord));
      const said = foldName([found?.text, found?.subject, found?.agent, found?.forgottenBy].join("\n"));
      if (!found || !words.every((word) => said.includes(word))) continue;
      if (results.length === limit) return { results, next: slot + 1 };
      results.push(found);
    }
    return { results, next: null };
  },
});

export const replacements = operation({
  summary: "List the memories that a memory replaces and that replace it, however indirectly, latest first",
  access: "admin",
  input: z.strictObject({ id: fields.id }),
  output: () => z.object({ results: z.array(z.object(memoryShape())), isWhole: z.boolean() }),
  run(call: Call<Parts>, { id }) {
    const { store, records, clock } = call.parts;
    return store.read(() => {
      const replaced = new Replacements(store, clock.now());
      const { ref } = requireMemory(records, { workspace: call.workspace(), id });
      const chain = replaced.chainOf(ref, LIMITS.chainListed);
      const results = chain
        .slice(0, LIMITS.chainListed)
        .flatMap((member) => memoryOf(records.load(member) as MemoryRecord, replaced) ?? [])
        .sort((a, b) => Number(!!a.replacedBy) - Number(!!b.replacedBy) || b.changedAt.localeCompare(a.changedAt));
      return { results, isWhole: chain.length <= LIMITS.chainListed };
    });
  },
});
