import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { randomRecordId } from "../../log/ids.js";
import type { RecordId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import type { Content, RecordState } from "../../records/model.js";
import { misdated } from "../../records/newest.js";
import { Replacements } from "../../records/replacements.js";
import type { Step, Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { MEMORY } from "../memory/kinds.js";
import { governanceOf } from "../workspaces/governance.js";
import { DECISION, decisionLabel } from "./kinds.js";

export type DecisionContent = Content<typeof DECISION>;
export type DecisionRecord = RecordState<typeof DECISION>;

/** The refs of the decisions that supersede one. Unlike memories, those in a circle all count. */
function successorsOf({ store }: WorkspaceRecords, { ref }: DecisionRecord): number[] {
  // No decision expires, so the time does not matter.
  return new Replacements(store, 0).claimsOn(ref).map((claim) => claim.ref);
}

export function decisionSchema() {
  return z.object({
    id: z.string(),
    version: z.string(),
    label: z.string(),
    date: z.string(),
    decision: z.string(),
    rationale: z.string(),
    decidedBy: z.string(),
    alternativesConsidered: z.array(z.string()),
    /** The ids of the decisions that it replaced. */
    supersedes: z.array(z.string()),
    /** The id of the decision that replaced it, and that one's label. */
    supersededBy: z.string().nullable(),
    supersededByLabel: z.string().nullable(),
  });
}

export type Decision = Infer<typeof decisionSchema>;

export interface NewDecision {
  decision: string;
  rationale: string;
  alternatives?: string[] | undefined;
  /** Ids, starts of ids or labels. */
  supersedes?: string[] | undefined;
}

const SUFFIX_CHARS = 4;
const LABEL = /^dec[- ]?(\d{1,9})(?:-([0-9a-f]+))?$/i;
const DECISIONS = `FROM records r INDEXED BY records_by_kind WHERE log = ? AND kind = ${DECISION} AND kind <> ${MEMORY}`;

export function putDecision(id: RecordId, given: DecisionContent): Draft {
  const { alternatives, supersedes, ...rest } = given;
  const content = {
    ...rest,
    ...(alternatives?.length ? { alternatives } : {}),
    ...(supersedes?.length ? { supersedes } : {}),
  };
  return { record: id, kind: DECISION, action: ACTION.put, parents: [], content };
}

function numbered({ store, records, workspace }: WorkspaceRecords, number: number): { ref: number; id: string }[] {
  return store
    .sql<{ ref: number; id: string }>(
      `SELECT ref, lower(hex(id)) AS id FROM records
       WHERE log = ? AND subject = ? AND live = 1 AND +kind = ${DECISION} ORDER BY born`,
    )
    .all(records.logOf(workspace), decisionLabel(number));
}

/** Decisions that took one number on different nodes both keep it, and each shows the start of its id. */
export function labelOf(reader: WorkspaceRecords, id: string, number: number): string {
  const twins = numbered(reader, number).filter((other) => other.id !== id);
  let chars = SUFFIX_CHARS;
  while (twins.some((twin) => twin.id.startsWith(id.slice(0, chars)))) chars++;
  return twins.length === 0 ? decisionLabel(number) : `${decisionLabel(number)}-${id.slice(0, chars)}`;
}

export function isLabel(typed: string): boolean {
  return LABEL.test(typed.trim());
}

/** The decisions that a label fits: several, if they share a number and it has no suffix. */
export function labelled(reader: WorkspaceRecords, typed: string): DecisionRecord[] {
  const [, number, suffix = ""] = LABEL.exec(typed.trim()) ?? [];
  return numbered(reader, Number(number))
    .filter(({ id }) => id.startsWith(suffix.toLowerCase()))
    .map(({ ref }) => reader.records.load(ref) as DecisionRecord);
}

/** The one decision that a label names. Undefined if there is none, or if it is no label. */
export function findByLabel(reader: WorkspaceRecords, typed: string): DecisionRecord | undefined {
  const found = isLabel(typed) ? labelled(reader, typed) : [];
  if (found.length <= 1) return found[0];
  const labels = found.map(({ id, shown }) => labelOf(reader, id, shown?.content?.number ?? 0));
  throw new FleetmemError("invalid_input", `Several decisions are ${typed}.`, `Use one of ${labels.join(", ")}.`);
}

function requireDecision(reader: WorkspaceRecords, typed: string): RecordId {
  const first = findByLabel(reader, typed) ?? reader.records.findByPrefix(reader.workspace, typed);
  if (first?.kind === DECISION) return first.id;
  throw new FleetmemError("not_found", `The workspace "${reader.workspace}" has no decision "${typed}".`, {
    text: "`fleetmem decisions` lists them with their labels.",
    tool: "Call recall to find the decision, and pass its id or label.",
  });
}

export function reportDecision(reader: WorkspaceRecords, record: DecisionRecord): Decision[] {
  const { shown, id, agent } = record;
  if (!shown?.content) return [];
  const { number, decision, rationale, alternatives = [], supersedes = [], at } = shown.content;
  const [successor] = successorsOf(reader, record)
    .map((ref) => reader.records.load(ref) as DecisionRecord)
    .sort((a, b) => b.born - a.born || (a.id < b.id ? -1 : 1));
  return [
    {
      id,
      version: shown.id,
      label: labelOf(reader, id, number),
      date: isoTime(at),
      decision,
      rationale,
      decidedBy: agent,
      alternativesConsidered: alternatives,
      supersedes,
      supersededBy: successor?.id ?? null,
      supersededByLabel: successor ? labelOf(reader, successor.id, successor.shown?.content?.number ?? 0) : null,
    },
  ];
}

/** The refs of the live decisions, newest first. Given the time, those that a clock far ahead dated come last. */
export function decisionRefs({ store, records, workspace }: WorkspaceRecords, by?: string, nowMs = Infinity): number[] {
  const { sql, values } = misdated(nowMs);
  return store
    .sql<{ ref: number }>(
      `SELECT ref ${DECISIONS} AND live = 1 AND agent = coalesce(?, agent) ORDER BY ${sql}, at DESC, born DESC, id`,
    )
    .all(records.logOf(workspace), by ?? null, values)
    .map(({ ref }) => ref);
}

/** Purged decisions are counted, so that their numbers are not used again. */
function nextNumber({ store, records, workspace }: WorkspaceRecords): number {
  const query = `SELECT 1 + max(
      coalesce(max(iif(length(subject) <= 13, CAST(substr(subject, 5) AS INTEGER), 0)), 0),
      count(DISTINCT subject) + count(*) - count(subject)
    ) AS next ${DECISIONS}`;
  return store.sql<{ next: number }>(query).get(records.logOf(workspace))?.next ?? 1;
}

export function requireDecider(writing: Writing): void {
  const { governor, deciders } = governanceOf(writing);
  const { agent } = writing.author;
  if (deciders.length === 0 || deciders.includes(agent) || agent === governor) return;
  const names = deciders.join(" or ");
  throw new FleetmemError(
    "not_owner",
    `Decisions in "${writing.workspace}" are recorded by ${names}. Nothing was changed.`,
    {
      text: `Propose it to ${names}, as with \`fleetmem state append\` on the inbox. The governor adds deciders with \`fleetmem workspace set --decider\`.`,
      tool: `Propose it to ${names}, as by calling state_write with action "append" on the inbox.`,
    },
    { deciders, governor },
  );
}

/** The decision that this agent recorded in the same words in this session, unless it has been replaced since. */
function earlierDecision(writing: Writing, content: DecisionContent): DecisionRecord | undefined {
  const { store, records, author } = writing;
  return store
    .sql<{ ref: number }>(
      // Looking for the words in the stored JSON spares parsing every decision of a long session.
      `SELECT ref ${DECISIONS} AND live = 1 AND agent = ? AND session = ? AND EXISTS (
         SELECT 1 FROM versions v JOIN bodies b USING (slot) WHERE v.ref = r.ref AND instr(b.bytes, ?))`,
    )
    .all(records.logOf(author.workspace), author.agent, author.session, Buffer.from(JSON.stringify(content.decision)))
    .map(({ ref }) => records.load(ref) as DecisionRecord)
    .find(
      (record) =>
        record.shown?.content &&
        isSameContent({ ...record.shown.content, number: content.number }, content) &&
        successorsOf(writing, record).length === 0,
    );
}

/** A step for each decision, in the order given. */
export function planDecisions(writing: Writing, decisions: readonly NewDecision[]): Step[] {
  if (decisions.length === 0) return [];
  requireDecider(writing);
  let number = nextNumber(writing);
  return decisions.map(({ decision, rationale, alternatives, supersedes = [] }) => {
    const replaced = [...new Set(supersedes.map((typed) => requireDecision(writing, typed)))];
    const content = { number, decision, rationale, at: writing.nowMs, alternatives, supersedes: replaced };
    const draft = putDecision(randomRecordId(writing.random), content);
    const earlier = writing.key === undefined && earlierDecision(writing, draft.content as DecisionContent)?.shown;
    if (!earlier) number++;
    return earlier || draft;
  });
}
