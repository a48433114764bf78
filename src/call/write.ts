import { FleetmemError, invariant } from "../errors.js";
import type { Draft } from "../log/compose.js";
import type { Change } from "../log/header.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import type { Author, FrameId, RecordId, Workspace } from "../names.js";
import { isAmendment, isDraft, type Step, type Writing } from "../records/step.js";
import { recordsIn, type WorkspaceRecords } from "../records/workspace-records.js";
import type { Committed, Idempotency } from "../records/writer.js";
import type { Call } from "./call.js";
import { type ConfirmationParts, replicate } from "./confirmation.js";
import type { Uses } from "./parts.js";

export type CommitParts = Uses<"random" | "records" | "store" | "writer">;
export type WriteParts = CommitParts & ConfirmationParts & Uses<"frames" | "links">;

/** One atomic write, planned as steps. */
export interface StepWrite<Saved> {
  author: Author;
  key: string | undefined;
  /** The operation's name and what it was asked, without the session. */
  request: unknown;
  /** Whether a frame with the same key, and no body left to say what was asked, is this call's. */
  recognises(changes: readonly Change[]): boolean;
  plan(writing: Writing): Step[];
  /** What the caller is told. */
  saved(reader: WorkspaceRecords, committed: CommittedSteps): Saved;
}

function draftsOrRepeat(steps: readonly Step[]): Draft[] | FrameId {
  const drafts = steps.filter(isDraft);
  if (drafts.length > 0) return drafts;
  const [latest] = steps.flatMap((step) => (isDraft(step) ? [] : step)).sort((a, b) => b.slot - a.slot);
  invariant(latest, "a write has at least one step");
  return latest.id;
}

export interface CommittedSteps extends Committed {
  /** Undefined where the key answered the call. */
  steps?: readonly Step[] | undefined;
  /** Set in place of `created` where a repeat only added to what it repeats. */
  updated?: true;
}

/** Plans under the write lock, and stores the drafts as one frame. With none, it answers with the frame repeated. */
export function commitSteps(...write: Parameters<typeof commitStepsNow>): Promise<CommittedSteps> {
  return write[0].store.writeGrouped(() => commitStepsNow(...write));
}

/** The same, inside a write transaction that the caller holds. */
export function commitStepsNow(
  { store, records, random, writer }: CommitParts,
  author: Author,
  idempotency: Idempotency | undefined,
  plan: (writing: Writing) => Step[],
): CommittedSteps {
  let steps: Step[] | undefined;
  const committed = writer.commitNow({
    author,
    idempotency,
    plan: (nowMs) => {
      steps = plan({ store, records, workspace: author.workspace, author, nowMs, random, key: idempotency?.key });
      return draftsOrRepeat(steps);
    },
  });
  const isUpdate = committed.created && steps?.filter(isDraft).every(isAmendment);
  return Object.assign(committed, { steps }, isUpdate && { created: false, updated: true as const });
}

/** A document, a proposal or a base that was read through another node may simply not have arrived yet. */
function mayBeBehind({ parts, caller }: Call<Uses<"replication">>, error: unknown): boolean {
  const isAboutState = error instanceof FleetmemError && ["not_found", "stale_base", "not_owner"].includes(error.code);
  return isAboutState && !caller.local && parts.replication.hasPeers();
}

/** Runs `work`, and once more after an exchange if it may have failed for want of one. */
export function withCatchUp<Result>(
  call: Call<Uses<"replication">>,
  work: () => Promise<Result>,
  how: "beforeRead" | "exchangeNow" = "beforeRead",
): Promise<Result> {
  return work().catch(async (error: unknown) => {
    if (!mayBeBehind(call, error)) throw error;
    await call.parts.replication[how]();
    return work();
  });
}

/** Commits the frame, and pushes it before returning. */
export async function writeSteps<Saved extends object>(
  call: Call<WriteParts>,
  frame: StepWrite<Saved>,
): Promise<Saved & { created: boolean; updated?: true; copies: number }> {
  const { author, key, request, recognises, plan } = frame;
  const { store } = call.parts;
  const reader = recordsIn(call.parts, author.workspace);
  const idempotency = key === undefined ? undefined : { key, request, recognises };
  const committed = await withCatchUp(call, () => commitSteps(call.parts, author, idempotency, plan));
  const { created, updated } = committed;
  const saved = { ...store.read(() => frame.saved(reader, committed)), created, ...(updated && { updated }) };
  const copies = await replicate(call, committed, { id: committed.changes[0]?.record, ...saved }, "push");
  return { ...saved, copies };
}

/** The same, for a record that a repeat without a key would make a second time. */
export function writeAnew<Saved extends object>(
  call: Call<WriteParts>,
  frame: StepWrite<Saved>,
): ReturnType<typeof writeSteps<Saved>> {
  return writeSteps(call, frame).catch((error: unknown) => {
    if (frame.key !== undefined || !(error instanceof FleetmemError && error.code === "quorum_not_met")) throw error;
    throw new FleetmemError(
      error.code,
      error.message,
      "Do not repeat the call: that would store it twice.",
      error.details,
    );
  });
}

/** The id of the record that a step changed. A step that repeats an earlier frame finds it there. */
export function recordOf({ parts }: Call<Uses<"frames" | "records">>, workspace: Workspace, step: Step): RecordId {
  if (isDraft(step)) return step.record;
  const changes = parts.frames.byId(parts.records.logOf(workspace) ?? 0, step.id)?.frame.header?.changes;
  const change = changes?.[step.slot % SLOTS_PER_FRAME];
  invariant(change, "a version is a change of a stored frame");
  return change.record;
}

/** The id of the record of a write that has one step. */
export function onlyRecordOf(call: Call<WriteParts>, { workspace, steps, changes }: CommittedSteps): RecordId {
  return (steps?.[0] ? recordOf(call, workspace, steps[0]) : changes[0]?.record) as RecordId;
}
