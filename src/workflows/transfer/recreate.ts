import type { CommitParts } from "../../call/write.js";
import { FleetmemError, invariant } from "../../errors.js";
import { type TakenPaths, takenPaths } from "../../features/documents/edits.js";
import type { ImportOutcome } from "../../features/memory/import.js";
import { ACTION } from "../../log/header.js";
import type { FrameId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import type { Content, RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import type { Writer } from "../../records/writer.js";
import type { Head, Recreation } from "./incoming-state.js";
import { PORTABLE_KINDS, type PortableKind } from "./portable-kinds.js";

/** Whether the record has ever said this, or was removed: an old export neither reverts nor revives anything. */
function hasSaid(kind: PortableKind, records: Records, record: RecordState, content: Content): boolean {
  if (!record.shown && record.appends.length === 0) return true;
  const history = records.history(record);
  if (kind.hasSaid) return kind.hasSaid(record, history, content);
  const comparable = (said: Content): Content => ({ ...said, base: undefined }) as Content;
  return history.some((version) => !version.content || isSameContent(comparable(version.content), comparable(content)));
}

/** The session of the forgets with which `workspace merge` leaves a workspace. Permanent. */
export const MERGE_SESSION = "workspace-merge";

/** Whether a record is gone because it was moved, and not because someone wanted it gone. */
export function wasMovedOut(records: Records, record: RecordState): boolean {
  const [last] = listingOf(record) ? [] : records.history(record);
  return last?.action === ACTION.forget && last.session === MERGE_SESSION;
}

export interface RecreateOptions {
  nowMs: number;
  isDry: boolean;
  ownsHome: boolean;
  /** A merge may bring back a document that an earlier one took away. */
  isMerge: boolean;
}

/** Writes the exported records of one transaction. */
export class Recreator {
  private readonly paths = new Map<string, TakenPaths>();

  constructor(
    private readonly parts: CommitParts,
    private readonly options: RecreateOptions,
  ) {}

  /** Returns a refusal instead of throwing it, so that the transaction goes on. */
  take(record: Recreation): ImportOutcome | FleetmemError {
    const { store, records, random, writer } = this.parts;
    const { nowMs, isDry, ownsHome, isMerge } = this.options;
    const { author, id, content } = record;
    const { workspace } = author;
    const kind = PORTABLE_KINDS.find(({ number }) => number === record.kind);
    invariant(kind, "an import holds only portable kinds");
    const existing = records.find(workspace, id, kind.number);
    if (existing && !(isMerge && wasMovedOut(records, existing)))
      return hasSaid(kind, records, existing, content) ? "unchanged" : "differs";
    const taken = this.paths.get(workspace) ?? takenPaths({ store, records, workspace });
    this.paths.set(workspace, taken);
    const importing = { store, records, random, workspace, author, nowMs, key: undefined, ownsHome, taken };
    try {
      kind.check?.(importing, content, id);
    } catch (error) {
      if (error instanceof FleetmemError) return error;
      throw error;
    }
    if (!isDry)
      writeVersions(writer, { ...record, content: kind.rebase?.(importing, content, record) ?? content }, existing);
    return "imported";
  }
}

/**
 * Writes a first version by the record's author. Its last editor and the rivals of a conflict each get a version on
 * top of that, the one to be shown last.
 */
function writeVersions(writer: Writer, record: Recreation, deleted: RecordState | undefined): void {
  const write = ({ author, content, owner = "" }: Head, parents: FrameId[]): FrameId => {
    const change = content ? { action: ACTION.put, content, owner } : { action: ACTION.forget };
    return writer.commitNow({ author, plan: () => [{ record: record.id, kind: record.kind, parents, ...change }] })
      .version;
  };
  const root = write(record, deleted?.heads.map(({ id }) => id) ?? []);
  if (record.rivals.length === 0 && record.updatedBy === undefined) return;
  for (const rival of record.rivals.toReversed()) write(rival, [root]);
  write({ ...record, author: { ...record.author, agent: record.updatedBy ?? record.author.agent } }, [root]);
}
