import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { inAnyCase } from "../../../call/filter-case.js";
import { filtersOf } from "../../../call/filters.js";
import { noticeOf } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { listedIds, listMemories } from "../../../features/memory/list.js";
import { allMatches, type Matches } from "../../../features/recall/matches.js";
import { type Recalled, recalledOf, recalledSchema } from "../../../features/recall/operations/recall.js";
import type { RecallParts } from "../../../features/recall/parts.js";
import { holdsEveryWord } from "../../../features/recall/recall.js";
import type { Found } from "../../../features/recall/search.js";
import { languageOf } from "../../../features/recall/words/language.js";
import { LIMITS } from "../../../limits.js";
import type { RecordState } from "../../../records/model.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";

const { kind: _, ...filterFields } = fields.filterFields;

/** How many matches stand in recall's order. Whatever matches by meaning alone is among them, on the first page. */
const RANKED = 25;

interface Page {
  results: (Memory & Partial<Recalled>)[];
  total: number;
  next: string | null;
  ids?: string[] | undefined;
  notice?: string | undefined;
}

/** Recall also brings in a match's neighbours, which must not be counted or selected with it. */
function inOrder({ best, holders }: Matches): { refs: number[]; ranked: Map<number, Found> } {
  const holding = new Set(holders);
  const isMatch = ({ record, explain }: Found): boolean =>
    holding.has(record.ref) || holders.length === 0 || "meaning" in explain().parts;
  const matches = best.filter(isMatch);
  const leading = matches.flatMap(({ record, copies }) => [record, ...copies].map(({ ref }) => ref));
  return { refs: [...new Set([...leading, ...holders])], ranked: new Map(matches.map((one) => [one.record.ref, one])) };
}

function offsetOf(after = "0"): number {
  if (/^\d{1,9}$/.test(after)) return Number(after);
  throw new FleetmemError("invalid_input", "That is not a cursor from an earlier page.", "Go back to the first page.");
}

function refuseTooMany(total: number): void {
  if (total <= LIMITS.selected) return;
  const message = `${total} memories match, and ${LIMITS.selected} can be selected at once.`;
  throw new FleetmemError("too_large", message, "Narrow the filters.");
}

export const search = operation({
  summary: "Page through all the memories that match words or filters, in any letter case, and count them",
  access: "admin",
  input: z.strictObject({
    query: z.string().trim().max(LIMITS.queryChars).optional().describe("Without it: newest first"),
    ...filterFields,
    episodes: fields.flag.optional().describe("Episodes, in place of other memories"),
    limit: fields.limit(RANKED, LIMITS.listResults),
    after: z.string().max(LIMITS.nameChars).optional().describe("The `next` of the page before"),
    ids: fields.flag.optional().describe("Also return the id of every match"),
  }),
  output: (): z.ZodType<Page> =>
    z.object({
      results: z.array(recalledSchema().partial({ score: true })),
      total: z.number(),
      next: z.string().nullable(),
      ids: z.array(z.string()).optional(),
      notice: z.string().optional(),
    }),
  async run(call: Call<RecallParts & Uses<"clock">>, { query: text, limit, after, ...input }): Promise<Page> {
    const { parts } = call;
    const { store, records } = parts;
    const workspace = call.workspace();
    const logs = records.logsOf([workspace]);
    const nowMs = parts.clock.now();
    const typed = filtersOf(call, { ...input, kind: input.episodes ? "episode" : "memory" }, nowMs);
    const filters = inAnyCase(store, logs, typed);
    if (!text) {
      return store.read(() => {
        const page = listMemories(parts, { workspace, filters, limit, after }, nowMs);
        if (!input.ids) return page;
        refuseTooMany(page.total);
        return { ...page, ids: logs.flatMap((log) => listedIds(store, log, filters, nowMs)) };
      });
    }
    const start = offsetOf(after);
    const local = call.caller.local === true;
    const { meaning, notice } = await parts.embeddings.meaning.of({ text: () => text, logs, mode: undefined, local });
    const language = await languageOf(text, () => holdsEveryWord(parts, logs, text));
    return store.read(() => {
      const request = { text, language, logs, filters, meaning, nowMs, limit: RANKED, past: true };
      const { refs, ranked } = inOrder(allMatches(parts, request));
      const replacements = new Replacements(store, nowMs);
      const results = refs.slice(start, start + limit).flatMap((ref) => {
        const found = ranked.get(ref);
        return found
          ? recalledOf(found, replacements, true)
          : (memoryOf(records.load(ref) as RecordState, replacements) ?? []);
      });
      if (input.ids) refuseTooMany(refs.length);
      const ids = input.ids && { ids: records.idsOf(refs) };
      const next = start + limit < refs.length ? String(start + limit) : null;
      return { results, total: refs.length, next, ...ids, ...noticeOf(notice) };
    });
  },
});
