import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { filtersOf } from "../../../call/filters.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { type Infer, memoryShape } from "../../../call/shapes.js";
import { LIMITS } from "../../../limits.js";
import type { Workspace } from "../../../names.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { withinBudget } from "../budget.js";
import { MODES } from "../embeddings/meaning.js";
import { type RecallParts, recallRecords } from "../recall.js";
import type { Explanation, Found } from "../search.js";

type Parts = ReadParts & RecallParts;

function explanationSchema(): z.ZodType<Explanation> {
  const numbers = z.record(z.string(), z.number());
  return z.object({ matched: z.array(z.string()), parts: numbers, factors: numbers, coherence: z.number() });
}

function recalledSchema() {
  return z.object({
    ...memoryShape(),
    score: z.number().describe("Higher is better. Scores compare only within one answer"),
    /** On a decision that others have superseded: their ids. */
    supersededBy: z.array(z.string()).optional(),
    passage: z.string().optional().describe("Of a long text: the part that matches best"),
    explain: explanationSchema().optional().describe("The score is the sum of the parts times each of the factors"),
  });
}

export type Recalled = Infer<typeof recalledSchema>;

function recalledOf({ record, score, supersededBy, explain, passage }: Found, isExplained: boolean): Recalled {
  const recalled: Recalled = Object.assign(memoryOf(record) as Memory, { score });
  if (supersededBy.length > 0) recalled.supersededBy = supersededBy;
  const best = passage(recalled.text);
  if (best) recalled.passage = best;
  if (isExplained) recalled.explain = explain();
  return recalled;
}

function logsOf({ parts }: Call<Uses<"records">>, workspaces: readonly Workspace[]): number[] {
  return [...new Set(workspaces)].flatMap((workspace) => parts.records.logOf(workspace) ?? []);
}

export const recall = operation({
  summary: "Find the memories, decisions and documents that answer a question",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    query: fields.prose(LIMITS.queryChars).describe("A question, or words to look for. Nothing in it is syntax"),
    limit: fields.limit(10, LIMITS.recallResults),
    budget: fields.count.optional().describe("Leave out results that would take the answer past this many tokens"),
    mode: z.enum(MODES).optional().describe("Default: hybrid once there are embeddings, else text"),
    explain: fields.flag.optional().describe("Say why each result ranked where it did"),
    also: fields.also,
    ...fields.filterFields,
    ...fields.readFields,
  }),
  output: () =>
    z.object({
      results: z.array(recalledSchema()),
      mode: z.enum(MODES).describe("The mode that answered. If the embedder failed it is text, and `notice` says why"),
      omitted: z.number().describe("Results that did not fit the budget"),
      ...readShape(),
    }),
  async run(call: Call<Parts>, input) {
    const { parts, caller } = call;
    const { query: text, limit, budget } = input;
    const workspaces = call.workspaces(input.also);
    const asked = { text, logs: logsOf(call, workspaces), mode: input.mode, local: caller.local === true };
    const { meaning, notice } = await parts.embeddings.meaning.of(asked);
    const mode = meaning ? (input.mode ?? "hybrid") : "text";
    return reading(call, workspaces, input, (nowMs) => {
      const request = { text, logs: logsOf(call, workspaces), filters: filtersOf(call, input, nowMs), limit, nowMs };
      const found = recallRecords(parts, { ...request, meaning, isSemantic: mode === "semantic" });
      const all = found.map((entry, rank) =>
        // A score rests on how often all subjects use a word, so a caller that is confined to one gets only the rank.
        call.about === undefined
          ? recalledOf(entry, input.explain === true)
          : recalledOf({ ...entry, score: 1 / (rank + 1) }, false),
      );
      const results = budget ? withinBudget(all, budget) : all;
      return { results, mode, omitted: all.length - results.length, ...(notice ? { notice } : {}) };
    });
  },
});
