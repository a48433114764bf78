import * as z from "zod";
import { Call } from "../../call/call.js";
import { type ConfirmationParts, replicate } from "../../call/confirmation.js";
import { isFieldList } from "../../call/input.js";
import type { Uses } from "../../call/parts.js";
import { type Infer, writeNotice } from "../../call/shapes.js";
import type { CommitParts } from "../../call/write.js";
import { sleep } from "../../clock.js";
import { ERROR_CODES, type ErrorCode, FleetmemError } from "../../errors.js";
import { type ImportOutcome, planImport } from "../../features/memory/import.js";
import { isJsonObject } from "../../json.js";
import type { Author, Workspace } from "../../names.js";
import { costOf, type Pace, paceOf } from "../../store/pace.js";
import { isExported } from "./formats/own-record.js";
import { type Incoming, Intake } from "./incoming.js";
import { type RecreateOptions, Recreator } from "./recreate.js";
import { Follower, type Following, type Origin } from "./sources/following.js";

export type ImportParts = CommitParts & ConfirmationParts & Uses<"clock" | "frames" | "membership">;

/** A version that is made again is planned, signed and folded alone, which takes as long as this many frames. */
const RECREATION_FRAMES = 4;

type Numbered = Incoming & Following & { line: number };

function authorsOf(incoming: Incoming): [Author, ...Author[]] {
  if ("memory" in incoming) return [incoming.author];
  const { author, updatedBy = author.agent, rivals } = incoming.recreation;
  return [author, { ...author, agent: updatedBy }, ...rivals.map((rival) => rival.author)];
}

/** Cuts a batch into transactions that each hold the write lock only briefly. Plain memories get their own. */
function* slicesOf(batch: readonly Numbered[], pace: Pace): Generator<[slice: Numbered[], cost: number]> {
  let slice: Numbered[] = [];
  let cost = 0;
  const agents = new Map<string, string>();
  for (const incoming of batch) {
    if (slice[0] && (cost >= pace.cost || "memory" in slice[0] !== "memory" in incoming)) {
      yield [slice, cost];
      [slice, cost] = [[], 0];
      agents.clear();
    }
    slice.push(incoming);
    if ("memory" in incoming) {
      const { author, memory } = incoming;
      const session = `${author.workspace}\n${author.session}`;
      cost += costOf(agents.get(session) === author.agent ? 0 : 1, 1, memory.text.length);
      agents.set(session, author.agent);
    } else cost += authorsOf(incoming).length * costOf(RECREATION_FRAMES, 1, 0);
  }
  if (slice.length > 0) yield [slice, cost];
}

function writeSlice(
  { parts, caller }: Call<CommitParts>,
  slice: Numbered[],
  options: Omit<RecreateOptions, "ownsHome">,
  follower: Follower | undefined,
): (ImportOutcome | FleetmemError | undefined)[] {
  const { store, writer } = parts;
  const { nowMs, isDry } = options;
  const work = (): (ImportOutcome | FleetmemError | undefined)[] => {
    const recreations = slice.flatMap((incoming) => ("recreation" in incoming ? [incoming.recreation] : []));
    const recreator = new Recreator(parts, { ...options, ownsHome: !caller.scope });
    if (recreations.length > 0) return recreations.map((recreation) => recreator.take(recreation));

    const memories = slice.flatMap((incoming) => ("memory" in incoming ? [incoming] : []));
    const { outcomes, frames } = follower ? follower.plan(memories) : planImport(parts, memories, nowMs);
    if (!isDry) writer.commitAll(frames);
    follower?.noteRefs(memories, isDry);
    return outcomes;
  };
  // A write is inside its transaction already, where a savepoint would copy every page that it changes.
  return isDry ? store.read(work) : work();
}

/** An import must not publish what was private. It does not, though, withdraw what peers already share. */
function keepLocal({ store, frames }: ImportParts, workspace: Workspace, isDry: boolean): "imported" | "unchanged" {
  const head = frames.logOf(workspace);
  if (head?.local) return "unchanged";
  if (head?.position) {
    const message = `The workspace "${workspace}" was local where it was exported, and is not local here.`;
    throw new FleetmemError("invalid_input", message, "Its records are shared like the others in it.");
  }
  if (!isDry) store.write(() => frames.setLocal(workspace, true));
  return "imported";
}

function isPersonalRecord(record: unknown): boolean {
  return isJsonObject(record) && record.personal === true && isExported(record);
}

/** What was personal goes only into a workspace that is, or that can become so. */
function keepPersonal(
  { parts: { membership, frames }, caller }: Call<ImportParts>,
  workspace: Workspace,
  isDry: boolean,
): void {
  if (membership.isPersonal(workspace)) return;
  const head = frames.logOf(workspace);
  if (caller.scope || (head?.position && !head.local)) {
    const message = `It is personal, and the workspace "${workspace}" is not personal here.`;
    throw new FleetmemError("forbidden", message, 'On your own machine, give it another "workspace" in the file.');
  }
  if (!isDry) membership.keepPersonal(workspace);
}

function differs(incoming: Incoming): FleetmemError {
  const [what, hint] =
    "memory" in incoming && incoming.isKeyed
      ? ["Its key already names a different memory.", "Give it a new key, or change that memory with `revise`."]
      : ["It is here already, with other content.", "An import never overwrites: edit the one that is here."];
  return new FleetmemError("key_reused", what, hint);
}

/** Even a batch that added nothing is waited for, so that a retry confirms what the first attempt saved. */
async function replicateAll(
  call: Call<ImportParts>,
  workspaces: Iterable<Workspace>,
  result: BatchResult,
): Promise<void> {
  const heads = [...workspaces].flatMap((workspace) => call.parts.frames.logOf(workspace) ?? []);
  await Promise.all(heads.map((head) => replicate(call, head, { ...result })));
}

export function batchResultSchema() {
  return z.object({
    imported: z.number(),
    unchanged: z.number(),
    skipped: z.array(
      z.object({
        line: z.number().describe("The record's place in the batch, from 1"),
        reason: z.string(),
        code: z.enum(Object.keys(ERROR_CODES) as ErrorCode[]),
        missing: z.array(z.string()).optional(),
      }),
    ),
    workspaces: z.array(z.string()),
    refs: z
      .array(z.number())
      .optional()
      .describe("With `origins`, by record: this node's number for the memory that its file brought, or 0"),
    updated: z.number().optional().describe("With `sync`: memories that were brought in line"),
    outdated: z.number().optional().describe("Without: those that would be"),
    notice: writeNotice(),
  });
}

/** What `import` answers for one batch. */
export type BatchResult = Infer<typeof batchResultSchema>;

interface Batch {
  records: unknown[];
  dryRun?: boolean | undefined;
  allowSecret?: boolean | undefined;
  session?: string | undefined;
  subject?: string | undefined;
  origins?: Origin[] | undefined;
  sync?: boolean | undefined;
  machine?: string | undefined;
}

export async function importBatch(
  outer: Call<ImportParts>,
  input: Batch,
  { isMerge = false } = {},
): Promise<BatchResult> {
  const { parts, caller } = outer;
  const call = new Call(parts, {
    ...caller,
    session: input.session ?? caller.session,
    subject: input.subject ?? caller.subject,
  });
  const nowMs = parts.clock.now();
  const result: BatchResult = { imported: 0, unchanged: 0, skipped: [], workspaces: [] };
  const skip = (line: number, { code, message, hint, details }: FleetmemError): void => {
    const missing = details.missing as string[] | undefined;
    const advice = isFieldList(hint) ? "" : hint;
    result.skipped.push({ line, reason: `${message} ${advice}`.trim(), code, ...(missing && { missing }) });
  };

  const intake = new Intake(call, input.allowSecret, nowMs);
  const authorised = new Set<string>();
  const batch = input.records.flatMap((record, index): Numbered[] => {
    try {
      const incoming = intake.take(record);
      if ("local" in incoming) {
        result[keepLocal(parts, incoming.local, input.dryRun === true)]++;
        return [];
      }
      if (isPersonalRecord(record)) keepPersonal(call, authorsOf(incoming)[0].workspace, input.dryRun === true);
      for (const author of authorsOf(incoming)) {
        const grantee = `${author.workspace}\n${author.agent}`;
        if (authorised.has(grantee)) continue;
        // Authorising may create a local workspace, which a dry run must not.
        if (!input.dryRun || parts.frames.logOf(author.workspace)) parts.membership.authorise(author);
        authorised.add(grantee);
      }
      const origin = input.origins?.[index];
      const formerId = origin?.former && "memory" in incoming ? intake.formerId(incoming, origin.former) : undefined;
      return [Object.assign(incoming, { line: index + 1, origin, formerId })];
    } catch (error) {
      if (!(error instanceof FleetmemError) || error.code === "storage_failed") throw error;
      if (!input.origins?.[index]?.isLeftover) skip(index + 1, error);
      return [];
    }
  });

  const workspaces = new Set<Workspace>();
  const follower = input.origins && new Follower(call, { ...input, count: input.records.length }, nowMs);
  const pace = paceOf(parts.store, parts.clock);
  for (const [slice, cost] of slicesOf(batch, pace)) {
    const take = (): (ImportOutcome | FleetmemError | undefined)[] =>
      writeSlice(call, slice, { nowMs, isDry: input.dryRun === true, isMerge }, follower);
    const outcomes = await (input.dryRun ? sleep(parts.clock, 0).then(take) : pace.run(cost, take));
    for (const [index, incoming] of slice.entries()) {
      const outcome = outcomes[index];
      if (outcome === undefined) continue;
      if (outcome === "imported" || outcome === "unchanged") result[outcome]++;
      else skip(incoming.line, outcome instanceof FleetmemError ? outcome : differs(incoming));
      workspaces.add(authorsOf(incoming)[0].workspace);
    }
  }
  result.skipped.sort((a, b) => a.line - b.line);
  Object.assign(result, { workspaces: [...workspaces] }, follower?.report());
  if (!input.dryRun) await replicateAll(call, workspaces, result);
  return result;
}
