import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { filtersOf, nearMisses } from "../../../call/filters.js";
import { noticeOf } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import { withPersonal } from "../../../call/personal.js";
import { type Infer, memoryShape } from "../../../call/shapes.js";
import { LIMITS } from "../../../limits.js";
import type { Workspace } from "../../../names.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { withinBudget } from "../budget.js";
import { MODES } from "../embeddings/meaning.js";
import { episodeSources, withEpisodes } from "../episodes.js";
import type { RecallParts } from "../parts.js";
import { isOfAnotherProject } from "../project-facts.js";
import type { Explanation } from "../ranking/explanation.js";
import { MATCHES, matchOf } from "../ranking/match.js";
import type { Evidence } from "../ranking/rank.js";
import { holdsEveryWord, recallRecords } from "../recall.js";
import type { Answer, Found } from "../search.js";
import { languageOf } from "../words/language.js";
import { withoutNames } from "../words/names.js";

type Parts = ReadParts & RecallParts;

function explanationSchema(): z.ZodType<Explanation> {
  const numbers = z.record(z.string(), z.number());
  return z.object({ matched: z.array(z.string()), parts: numbers, factors: numbers, coherence: z.number() });
}

export function recalledSchema() {
  return z.object({
    ...memoryShape(),
    score: z.number().describe("Higher is better. Scores compare only within one answer"),
    /** On a decision that others have superseded: their ids. */
    supersededBy: z.array(z.string()).optional(),
    newer: z.string().optional().describe("The id of a later memory that seems to make this one outdated"),
    copies: z
      .array(z.object({ id: z.string(), subject: z.string(), agent: z.string(), at: z.string() }))
      .optional()
      .describe("Earlier memories that say the same, and are not results themselves"),
    passage: z.string().optional().describe("Of a long text: the part that matches best"),
    explain: explanationSchema().optional().describe("The score is the sum of the parts times each of the factors"),
  });
}

export type Recalled = Infer<typeof recalledSchema>;

export function recalledOf(found: Found, replacements: Replacements, isExplained: boolean): Recalled {
  const { record, score, supersededBy, newer, copies, explain, passage } = found;
  const recalled: Recalled = Object.assign(memoryOf(record, replacements) as Memory, { score });
  if (newer) recalled.newer = newer;
  if (copies.length > 0) {
    recalled.copies = copies.map((copy) => {
      const { id, subject, agent, at } = memoryOf(copy, replacements) as Memory;
      return { id, subject, agent, at };
    });
  }
  if (supersededBy.length > 0) recalled.supersededBy = supersededBy;
  const best = passage(recalled.text);
  if (best) recalled.passage = best;
  if (isExplained) recalled.explain = explain();
  return recalled;
}

function withinProject({ found, fit }: Answer, project: Workspace): Answer {
  const kept = found.filter(({ record }) => !isOfAnotherProject(record, project));
  return { found: kept, fit: kept.length === 0 && found.length > 0 ? 0 : fit };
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
    past: fields.flag.optional().describe("Also return memories that were replaced"),
    unasked: fields.flag
      .optional()
      .describe("The query is a prompt, and nobody asked: return only what clearly bears on it, and usually nothing"),
    explain: fields.flag.optional().describe("Say why each result ranked where it did"),
    also: fields.also,
    ...fields.filterFields,
    ...fields.readFields,
  }),
  output: () =>
    z.object({
      results: z.array(recalledSchema()),
      match: z
        .enum(MATCHES)
        .describe("How well the best result fits. Unless it is strong, there may be no answer here"),
      mode: z.enum(MODES).describe("The mode that answered. If the embedder failed it is text, and `notice` says why"),
      omitted: z.number().describe("Results that did not fit the budget"),
      ...readShape(),
    }),
  async run(call: Call<Parts>, input) {
    const { parts, caller } = call;
    const { query: text, limit, budget, past } = input;
    const workspaces = input.kind === "episode" ? withPersonal(call, input.also) : call.workspaces(input.also);
    const logs = parts.records.logsOf(workspaces);
    // Semantic recall has no words to go by, and a confined caller must learn of no other subject.
    const isWhole = input.mode === "semantic" || call.about !== undefined;
    const topic = (): string => (isWhole ? text : withoutNames(parts.store, logs, text));
    const asked = { text: topic, logs, mode: input.mode, local: caller.local === true, ifWarm: input.unasked };
    const { meaning, notice } = await parts.embeddings.meaning.of(asked);
    const language = await languageOf(text, () => input.unasked === true || holdsEveryWord(parts, logs, text));
    const prompts = input.unasked ? await import("../ranking/prompt.js") : undefined;
    const mode = meaning ? (input.mode ?? "hybrid") : "text";
    return reading(call, workspaces, input, (nowMs) => {
      const filters = filtersOf(call, input, nowMs);
      const request = {
        isConfined: call.about !== undefined,
        text,
        language,
        limit,
        past,
        nowMs,
        meaning,
        isSemantic: mode === "semantic",
        bar: prompts && ((evidence: Evidence) => prompts.bearingOn(text, evidence)),
      };
      const searched = filters.episodes ? [] : parts.records.logsOf(workspaces);
      const best = recallRecords(parts, { ...request, logs: searched, filters });
      const deliberate = prompts ? withinProject(best, workspaces[0]) : best;
      const sources = prompts && !filters.episodes ? [] : episodeSources(parts, workspaces, filters);
      const episodes = sources.map((source) => recallRecords(parts, { ...request, ...source }));
      const { found, fit } = sources.length > 0 ? withEpisodes(deliberate, episodes, limit) : deliberate;
      const match = prompts && found.length > 0 ? "strong" : matchOf(fit);
      const replacements = new Replacements(parts.store, nowMs);
      const all = found.map((entry, rank) =>
        // A score rests on how often all subjects use a word, so a caller that is confined to one gets only the rank.
        call.about === undefined
          ? recalledOf(entry, replacements, input.explain === true)
          : recalledOf({ ...entry, score: 1 / (rank + 1) }, replacements, false),
      );
      const results = budget ? withinBudget(all, budget) : all;
      const missed = found.length === 0 ? nearMisses(call, workspaces, filters).notice : undefined;
      return { results, match, mode, omitted: all.length - results.length, ...noticeOf(notice, missed) };
    });
  },
});
