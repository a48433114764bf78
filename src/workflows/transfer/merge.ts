import * as z from "zod";
import { Call } from "../../call/call.js";
import { replicate } from "../../call/confirmation.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { renameProjects } from "../../call/projects/projects.js";
import { FleetmemError } from "../../errors.js";
import { documentId } from "../../features/documents/document.js";
import { DOCUMENT } from "../../features/documents/kinds.js";
import type { MemoryRecord } from "../../features/memory/memory.js";
import { putMemory } from "../../features/memory/remember.js";
import { TASK } from "../../features/tasks/kinds.js";
import { leaseOf } from "../../features/tasks/leases.js";
import { taskOf } from "../../features/tasks/task.js";
import { SETTINGS } from "../../features/workspaces/kinds.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId } from "../../log/ids.js";
import { type Author, type RecordId, shortId, type Workspace, workspaceName } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import { isRecordOf, listingOf } from "../../records/record.js";
import { recordsIn } from "../../records/workspace-records.js";
import { writeInSlices } from "../../store/pace.js";
import { vaultsOf } from "../../sync/vaults/state.js";
import { shellWord } from "../../text.js";
import { exportedRecord } from "./exported-record.js";
import type { Fields } from "./formats/entry.js";
import { type ImportParts, importBatch } from "./import-batch.js";
import { PORTABLE_KINDS } from "./portable-kinds.js";
import { MERGE_SESSION, wasMovedOut } from "./recreate.js";

type Parts = ImportParts & Uses<"home" | "key">;

/** A record whose copy is in place, as it was when it was copied. */
interface Copied {
  ref: number;
  heads: string;
}

const headsOf = (record: RecordState): string => record.heads.map(({ id }) => id).join();

function refuse(message: string, hint: string): never {
  throw new FleetmemError("invalid_input", `${message} Nothing was moved.`, hint);
}

/** A merge must neither publish what was private, nor take from the fleet what it shares. A new workspace takes after the old one. */
function prepareTarget({ frames, membership, key }: Parts, from: Workspace, into: Workspace, isDry: boolean): void {
  const [source, target] = [frames.logOf(from), frames.logOf(into)];
  if (membership.isInFleet(from) && (target?.local || !membership.roster().mayRead(key.fingerprint, into))) {
    refuse(
      `The fleet shares "${from}", and "${into}" would stay on this node.`,
      "Merge into a shared workspace, on a node whose grant covers both.",
    );
  }
  if (!source?.local) return;
  const isPersonal = membership.isPersonal(from);
  if (target?.position && (isPersonal ? !membership.isPersonal(into) : !target.local)) {
    if (isPersonal)
      refuse(`"${from}" is personal, and "${into}" is not.`, "Merge it into a personal or a new workspace.");
    refuse(
      `"${from}" stays on this node, and "${into}" is shared.`,
      `To share its records, first run \`fleetmem workspace set ${shellWord(from)} --no-local\`.`,
    );
  }
  if (!isDry) membership.keepLocal(into, isPersonal ? "personal" : "chosen");
}

/** Copies one workspace's records into another, as an export and an import would, and forgets the originals. */
class Merge {
  readonly left: { name: string; reason: string }[] = [];
  /** What the tasks that stay have waited for. Those are copied, and stay too. */
  private readonly awaited = new Set<string>();

  constructor(
    private readonly call: Call<Parts>,
    private readonly from: Workspace,
    private readonly into: Workspace,
    private readonly isDry: boolean,
  ) {}

  async copy(): Promise<Copied[]> {
    const { store, records, clock } = this.call.parts;
    const query = `SELECT ref FROM records WHERE log = ? AND +kind = ? AND live = 1
      AND (expires_at IS NULL OR expires_at > ?) ORDER BY born`;
    const refs = PORTABLE_KINDS.flatMap(({ number }) =>
      store.values<[number]>(query).all(records.logOf(this.from), number, clock.now()).flat(),
    );
    const copied: Copied[] = [];
    for (let start = 0; start < refs.length; start += LIMITS.importBatchRecords) {
      const batch = store.read(() =>
        refs.slice(start, start + LIMITS.importBatchRecords).flatMap((ref) => {
          const record = records.load(ref);
          if (record && this.isHeld(record)) return [];
          const exported = record && exportedRecord(recordsIn(this.call.parts, this.from), record);
          return exported ? { record, fields: this.moved(record, exported) } : [];
        }),
      );
      const input = { records: batch.map(({ fields }) => fields), allowSecret: true, dryRun: this.isDry };
      const { skipped } = await importBatch(this.call, input, { isMerge: true });
      for (const [index, { record, fields }] of batch.entries()) {
        // The target keeps its own settings, and the source needs its own for what is left.
        if (record.kind === SETTINGS) continue;
        const reason = skipped.find(({ line }) => line === index + 1)?.reason ?? this.absence(record, fields);
        if (reason) this.left.push({ name: String(fields.path ?? shortId(record.id)), reason });
        else copied.push({ ref: record.ref, heads: headsOf(record) });
      }
    }
    return copied;
  }

  /** One that has changed since it was copied stays, for the next merge to look at. */
  async forget(author: Author, copied: readonly Copied[]): Promise<void> {
    await this.write(author, copied, (record, { heads }) => {
      if (headsOf(record) !== heads || this.awaited.has(record.id)) return undefined;
      const parents = record.heads.map(({ id }) => id);
      return { record: record.id, kind: record.kind, action: ACTION.forget, parents, owner: record.shown?.owner ?? "" };
    });
  }

  /** The hooks keep a project's episodes under its name. Returns how many there are. */
  async renameEpisodes(author: Author): Promise<number> {
    const { store, records, membership } = this.call.parts;
    const query = "SELECT ref FROM records INDEXED BY records_episodes WHERE log = ? AND subject = ? AND episode = 1";
    let count = 0;
    for (const workspace of membership.personalWorkspaces().filter((name) => name !== this.from)) {
      const episodes = store.sql<{ ref: number }>(query).all(records.logOf(workspace), this.from);
      count += episodes.length;
      await this.write({ ...author, workspace }, episodes, (record) => {
        const { id, shown, heads } = record as MemoryRecord;
        const parents = heads.map((head) => head.id);
        return shown?.content && putMemory(id, { ...shown.content, subject: this.into }, parents);
      });
    }
    return count;
  }

  private async write<Row extends { ref: number }>(
    author: Author,
    rows: readonly Row[],
    draftOf: (record: RecordState, row: Row) => Draft | undefined,
  ): Promise<void> {
    const { parts } = this.call;
    let next = 0;
    const step = (): boolean => {
      const drafts = rows.slice(next, next + LIMITS.forgetsPerFrame).flatMap((row) => {
        const record = parts.records.load(row.ref);
        return (record && draftOf(record, row)) ?? [];
      });
      if (drafts.length > 0) parts.writer.commitAll([{ author, drafts }]);
      next += LIMITS.forgetsPerFrame;
      return next < rows.length;
    };
    if (!this.isDry && rows.length > 0) await writeInSlices(parts, step);
  }

  /** A claim cannot move with its task, which would then have two holders. */
  private isHeld(record: RecordState): boolean {
    const task = isRecordOf(record, TASK) ? taskOf(record) : undefined;
    if (!task?.claim || task.closes.length > 0 || leaseOf(this.call.parts.store, task)?.lapsed) return false;
    this.left.push({ name: shortId(record.id), reason: "It is claimed. Merge again once it has ended." });
    for (const id of task.task.after ?? []) this.awaited.add(id);
    return true;
  }

  private moved({ kind }: RecordState, exported: Fields): Fields {
    const { id, replyTo } = exported as Record<string, RecordId | undefined>;
    const { replaces, supersedes, after } = exported as Record<string, RecordId[] | undefined>;
    // An id is kept, unless an earlier merge the other way has used it up there.
    const idIn = (old: RecordId): RecordId => {
      const there = this.call.parts.records.find(this.into, old, kind);
      return there && wasMovedOut(this.call.parts.records, there)
        ? idIn(derivedRecordId(kind, this.into, "", "merged", old))
        : old;
    };
    return {
      ...exported,
      workspace: this.into,
      ...(id && { id: idIn(id) }),
      ...(replaces && { replaces: replaces.map(idIn) }),
      ...(supersedes && { supersedes: supersedes.map(idIn) }),
      ...(after && { after: after.map(idIn) }),
      ...(replyTo && { replyTo: idIn(replyTo) }),
    };
  }

  /** An import revives nothing, and counts that as success. */
  private absence({ kind }: RecordState, { path }: Fields): string | undefined {
    const { records } = this.call.parts;
    const there = kind === DOCUMENT && records.find(this.into, documentId(this.into, String(path)), DOCUMENT);
    const isGone = there && !listingOf(there) && !wasMovedOut(records, there);
    return isGone ? `A document of that path was deleted in "${this.into}".` : undefined;
  }
}

export const workspaceMerge = operation({
  summary: "Move one workspace's records into another, which may be new",
  access: "admin",
  input: z.strictObject({
    from: z.string(),
    into: z.string(),
    dryRun: fields.flag.optional().describe("Report what would happen, and write nothing"),
  }),
  output: () =>
    z.object({
      moved: z.number(),
      left: z.array(z.object({ name: z.string(), reason: z.string() })).describe("What stays where it was, and why"),
    }),
  async run(outer: Call<Parts>, input) {
    const { parts, caller } = outer;
    const [from, into] = [workspaceName(input.from), workspaceName(input.into)];
    const isDry = input.dryRun === true;
    const agent = outer.agentIfAny() ?? "fleetmem";
    const call = new Call(parts, { ...caller, agent, workspace: from, session: MERGE_SESSION });
    const author = call.author();
    if (from === into) refuse("The two workspaces are the same.", "Name the old one, then the new one.");
    if (!caller.local) await parts.replication.beforeRead();
    const hasRecords = Boolean(parts.frames.logOf(from)?.position);
    if (hasRecords) parts.membership.authorise(author);
    if (vaultsOf(parts.store, [from]).some(({ workspaces }) => !workspaces.includes(into))) {
      const message = `"${from}" syncs through a vault that "${into}" is not in, so its other machines would lose the records.`;
      refuse(message, "First leave the vault with `fleetmem vault remove`.");
    }
    prepareTarget(parts, from, into, isDry);
    const merge = new Merge(call, from, into, isDry);
    const copied = await merge.copy();
    await merge.forget(author, copied);
    const result = { moved: copied.length + (await merge.renameEpisodes(author)), left: merge.left };
    const isRenamed = !isDry && renameProjects(parts.home, from, into);
    if (!hasRecords && result.moved === 0 && !isRenamed) {
      throw new FleetmemError("not_found", `This node has no workspace "${from}".`, "See `fleetmem workspace list`.");
    }
    const head = parts.frames.logOf(from);
    if (head && !isDry) await replicate(call, head, result, "push");
    return result;
  },
});
