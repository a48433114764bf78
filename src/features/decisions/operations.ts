import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { confirmedShape, type Infer } from "../../call/shapes.js";
import { onlyRecordOf, type WriteParts, writeSteps } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type Agent, agentName, type RecordId, type Workspace } from "../../names.js";
import { recordsIn, type WorkspaceRecords } from "../../records/workspace-records.js";
import { type ReadParts, reading } from "../guard/reading.js";
import { readShape } from "../guard/shapes.js";
import { allMatches } from "../recall/matches.js";
import type { RecallParts } from "../recall/parts.js";
import { type RecallRequest, recallRecords } from "../recall/recall.js";
import {
  type DecisionRecord,
  decisionRefs,
  decisionSchema,
  isLabel,
  labelled,
  labelOf,
  planDecisions,
  reportDecision,
} from "./decisions.js";
import { decisionFields } from "./fields.js";
import { DECISION } from "./kinds.js";

type Parts = ReadParts & WriteParts & DecisionParts;
export type DecisionParts = RecallParts & Uses<"clock">;

export function savedDecisionShape() {
  return {
    id: z.string(),
    label: z.string(),
    /** Earlier decisions on the same question, closest first. */
    related: z.array(decisionSchema()),
  };
}

export type SavedDecision = Infer<typeof savedDecisionShape>;

function requestFor(
  { parts }: Call<DecisionParts>,
  { records, workspace }: WorkspaceRecords,
  text: string,
  limit: number,
  by?: Agent,
): RecallRequest {
  return {
    text,
    logs: records.logsOf([workspace]),
    filters: { kind: "decision", by },
    limit,
    nowMs: parts.clock.now(),
  };
}

/** The refs of the decisions that have a label, or hold some of the words: the best first. */
function matching(
  call: Call<DecisionParts>,
  reader: WorkspaceRecords,
  query: string,
  limit: number,
  by?: Agent,
): number[] {
  if (isLabel(query)) return labelled(reader, query).map(({ ref }) => ref);
  const request = requestFor(call, reader, query, Math.min(limit, LIMITS.recallResults), by);
  const { best, holders } = allMatches(call.parts, request);
  return [...new Set([...best.map(({ record }) => record.ref), ...holders])];
}

export function savedDecision(call: Call<DecisionParts>, workspace: Workspace, id: RecordId): SavedDecision {
  const reader = recordsIn(call.parts, workspace);
  const record = reader.records.find(reader.workspace, id, DECISION);
  const content = record?.shown?.content;
  if (!record || !content) {
    throw new FleetmemError("key_reused", "That key belongs to a decision that was purged.", "Use a new key.");
  }
  const request = requestFor(call, reader, content.decision.slice(0, LIMITS.queryChars), 2 * LIMITS.relatedDecisions);
  const related = recallRecords(call.parts, request)
    .found.map((found) => found.record as DecisionRecord)
    .filter((other) => other.born < record.born)
    .slice(0, LIMITS.relatedDecisions)
    .flatMap((other) => reportDecision(reader, other));
  return { id, label: labelOf(reader, id, content.number), related };
}

export const decide = operation({
  summary: "Record a decision with its rationale, and get the earlier ones on the same question",
  access: "write",
  input: z.strictObject({ ...decisionFields, ...fields.textWrite }),
  output: () => z.object({ ...savedDecisionShape(), ...confirmedShape() }),
  async run(call: Call<Parts>, input) {
    const author = call.author(input);
    const { decision, rationale, alternatives, supersedes } = input;
    const wanted = { decision, rationale, alternatives, supersedes };
    call.refuseSecrets([decision, rationale, alternatives], input.allowSecret);
    // The next label and the related decisions are read from this node's copy.
    if (!call.caller.local) await call.parts.replication.beforeRead();
    return writeSteps(call, {
      author,
      key: input.key,
      request: ["decide", wanted],
      recognises: (changes) => changes.length === 1 && changes[0]?.kind === DECISION,
      plan: (writing) => planDecisions(writing, [wanted]),
      saved: ({ workspace }, committed) => savedDecision(call, workspace, onlyRecordOf(call, committed)),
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
      results: z.array(decisionSchema()),
      total: z.number(),
      next: z.string().nullable(),
      ...readShape(),
    }),
  run(call: Call<Parts>, input) {
    const { query, limit, after } = input;
    const reader = recordsIn(call.parts, call.workspace());
    const { records, workspace } = reader;
    return reading(call, [workspace], input, (nowMs) => {
      const by = input.by === undefined ? undefined : agentName(input.by);
      const refs = query ? matching(call, reader, query, limit, by) : decisionRefs(reader, by, nowMs);
      const start = after === undefined ? 0 : refs.indexOf(records.findByPrefix(workspace, after)?.ref ?? 0) + 1;
      if (after !== undefined && start === 0) {
        throw new FleetmemError(
          "invalid_input",
          "That is not a cursor from an earlier page.",
          "Start without `after`.",
        );
      }
      const page = refs.slice(start, start + limit);
      const results = page.flatMap((ref) => reportDecision(reader, records.load(ref) as DecisionRecord));
      return { results, total: refs.length, next: start + limit < refs.length ? (results.at(-1)?.id ?? null) : null };
    });
  },
});
