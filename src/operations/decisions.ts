import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { KIND } from "../log/header.js";
import { agentName, type RecordId } from "../names.js";
import { recallRecords } from "../recall/recall.js";
import {
  type Decision,
  type DecisionRecord,
  type DecisionShelf,
  decisionRefs,
  isLabel,
  labelled,
  labelOf,
  planDecisions,
  reportDecision,
} from "../state/decisions.js";
import type { Call } from "./call.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { reading } from "./reading.js";
import { readShape } from "./shapes.js";
import * as state from "./state-fields.js";
import { recordOf, shelfOf, writeState } from "./state-frame.js";

export interface SavedDecision {
  id: string;
  label: string;
  /** Earlier decisions on the same question, closest first. */
  related: Decision[];
}

function search(call: Call, shelf: DecisionShelf, text: string, limit: number, by?: string): DecisionRecord[] {
  const log = shelf.records.logOf(shelf.workspace);
  const filters = { kind: "decision", by: by === undefined ? undefined : agentName(by) } as const;
  const request = { text, logs: log === undefined ? [] : [log], filters, limit, nowMs: call.parts.clock.now() };
  return recallRecords(call.parts, request).map(({ record }) => record as DecisionRecord);
}

export function savedDecision(call: Call, shelf: DecisionShelf, id: RecordId): SavedDecision {
  const record = shelf.records.find(shelf.workspace, id, KIND.decision);
  const content = record?.shown?.content;
  if (!record || !content) {
    throw new FleetmemError("key_reused", "That key belongs to a decision that was purged.", "Use a new key.");
  }
  const related = search(call, shelf, content.decision.slice(0, LIMITS.queryChars), 2 * LIMITS.relatedDecisions)
    .filter((other) => other.born < record.born)
    .slice(0, LIMITS.relatedDecisions)
    .flatMap((other) => reportDecision(shelf, other));
  return { id, label: labelOf(shelf, id, content.number), related };
}

export function savedDecisionShape(): { [Field in keyof SavedDecision]: z.ZodType<SavedDecision[Field]> } {
  return { id: z.string(), label: z.string(), related: z.array(state.decisionSchema()) };
}

export const decide = operation({
  summary: "Record a decision with its rationale, and get the earlier ones on the same question",
  access: "write",
  input: z.strictObject({ ...state.decision, ...state.textWrite }),
  output: () => z.object({ ...savedDecisionShape(), ...state.spreadShape() }),
  async run(call, input) {
    const author = call.author(input);
    const { decision, rationale, alternatives, supersedes } = input;
    const wanted = { decision, rationale, alternatives, supersedes };
    call.refuseSecrets([decision, rationale, alternatives], input.allowSecret);
    // The next label and the related decisions are read from this node's copy.
    if (!call.caller.local) await call.parts.replication.beforeRead();
    return writeState(call, {
      author,
      key: input.key,
      request: ["decide", wanted],
      recognises: (changes) => changes.length === 1 && changes[0]?.kind === KIND.decision,
      plan: (writing) => planDecisions(writing, [wanted]),
      saved: (shelf, { changes }, [step] = []) =>
        savedDecision(call, shelf, (step ? recordOf(call, author.workspace, step) : changes[0]?.record) as RecordId),
    });
  },
});

export const decisions = operation({
  summary: "List decisions, newest first, or search them",
  access: "read",
  input: z.strictObject({
    query: z.string().trim().max(LIMITS.queryChars).optional().describe("Words, or a label such as DEC-042"),
    by: fields.filterFields.by,
    limit: fields.limit(LIMITS.listResults, LIMITS.listResults),
    after: fields.id.optional().describe("The `next` of the page before"),
    ...fields.readFields,
  }),
  output: () =>
    z.object({
      results: z.array(state.decisionSchema()),
      total: z.number(),
      next: z.string().nullable(),
      ...readShape(),
    }),
  run(call, input) {
    const { query, limit, after } = input;
    const shelf = shelfOf(call, call.workspace());
    const { records, workspace } = shelf;
    return reading(call, [workspace], input, (nowMs) => {
      if (query) {
        const most = Math.min(limit, LIMITS.recallResults);
        const found = isLabel(query) ? labelled(shelf, query) : search(call, shelf, query, most, input.by);
        const results = found.flatMap((record) => reportDecision(shelf, record));
        return { results, total: results.length, next: null };
      }
      const refs = decisionRefs(shelf, input.by === undefined ? undefined : agentName(input.by), nowMs);
      const start = after === undefined ? 0 : refs.indexOf(records.findByPrefix(workspace, after)?.ref ?? 0) + 1;
      if (after !== undefined && start === 0) {
        throw new FleetmemError(
          "invalid_input",
          "That is not a cursor from an earlier page.",
          "Start without `after`.",
        );
      }
      const page = refs.slice(start, start + limit);
      const results = page.flatMap((ref) => reportDecision(shelf, records.load(ref) as DecisionRecord));
      return { results, total: refs.length, next: start + limit < refs.length ? (results.at(-1)?.id ?? null) : null };
    });
  },
});
