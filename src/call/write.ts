import { FleetmemError, invariant } from "../errors.js";
import type { Draft } from "../log/compose.js";
import type { Change } from "../log/header.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import type { Author, FrameId, Workspace } from "../names.js";
import { isAmendment, isDraft, type Step, type Writing } from "../records/step.js";
import { recordsIn, type WorkspaceRecords } from "../records/workspace-records.js";
import type { Committed } from "../records/writer.js";
import type { Call } from "./call.js";
import { type ConfirmationParts, replicate } from "./confirmation.js";
import type { Uses } from "./parts.js";

export type WriteParts = ConfirmationParts & Uses<"frames" | "links" | "random" | "records" | "writer">;

/** One atomic write, planned as steps. */
export interface StepWrite<Saved> {
  author: Author;
  key: string | undefined;
  /** The operation's name and what it was asked, without the session. */
  request: unknown;
  /** Whether a frame with the same key, and no body left to say what was asked, is this call's. */
  recognises(changes: readonly Change[]): boolean;
  plan(writing: Writing): Step[];
  /** What the caller is told. `steps` is undefined where the key answered the call. */
  saved(reader: WorkspaceRecords, committed: Committed, steps: readonly Step[] | undefined): Saved;
}

function draftsOrRepeat(steps: readonly Step[]): Draft[] | FrameId {
  const drafts = steps.filter(isDraft);
  if (drafts.length > 0) return drafts;
  const [latest] = steps.flatMap((step) => (isDraft(step) ? [] : step)).sort((a, b) => b.slot - a.slot);
  invariant(latest, "a write has at least one step");
  return latest.id;
}

/** A document, a proposal or a base that was read through another node may simply not have arrived yet. */
function mayBeBehind({ parts, caller }: Call<WriteParts>, error: unknown): boolean {
  const isAboutState = error instanceof FleetmemError && ["not_found", "stale_base", "not_owner"].includes(error.code);
  return isAboutState && !caller.local && parts.links.all().length > 0;
}

/** Commits the frame, and pushes it before returning. */
export async function writeSteps<Saved extends object>(
  call: Call<WriteParts>,
  frame: StepWrite<Saved>,
): Promise<Saved & { created: boolean; updated?: true; copies: number }> {
  const { author, key, request, recognises } = frame;
  const { writer, store, random, replication } = call.parts;
  const reader = recordsIn(call.parts, author.workspace);
  let steps: Step[] | undefined;
  const commit = (): Promise<Committed> =>
    writer.commit({
      author,
      idempotency: key === undefined ? undefined : { key, request, recognises },
      plan: (nowMs) => {
        steps = frame.plan({ ...reader, author, nowMs, random, key });
        return draftsOrRepeat(steps);
      },
    });
  const committed = await commit().catch(async (error: unknown) => {
    if (!mayBeBehind(call, error)) throw error;
    await replication.beforeRead();
    return commit();
  });
  const isUpdate = committed.created && steps?.filter(isDraft).every(isAmendment);
  const outcome = isUpdate ? { created: false, updated: true as const } : { created: committed.created };
  const saved = { ...store.read(() => frame.saved(reader, committed, steps)), ...outcome };
  const copies = await replicate(call, committed, { id: committed.changes[0]?.record, ...saved }, "push");
  return { ...saved, copies };
}

/** The id of the record that a step changed. A step that repeats an earlier frame finds it there. */
export function recordOf(
  { parts }: Call<Uses<"frames" | "records">>,
  workspace: Workspace,
  step: Step,
): Change["record"] {
  if (isDraft(step)) return step.record;
  const changes = parts.frames.byId(parts.records.logOf(workspace) ?? 0, step.id)?.frame.header?.changes;
  const change = changes?.[step.slot % SLOTS_PER_FRAME];
  invariant(change, "a version is a change of a stored frame");
  return change.record;
}
