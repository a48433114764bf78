import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { replicate } from "../../../call/confirmation.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { withPersonal } from "../../../call/personal.js";
import { writeNotice } from "../../../call/shapes.js";
import type { CommitParts, WriteParts } from "../../../call/write.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { ACTION } from "../../../log/header.js";
import { type RecordId, sessionName, type Workspace } from "../../../names.js";
import { isRecordOf } from "../../../records/record.js";
import { recordsIn } from "../../../records/workspace-records.js";
import type { Committed } from "../../../records/writer.js";
import { managedSnapshots, openSnapshot } from "../../../store/snapshots.js";
import { DOCUMENT } from "../../documents/kinds.js";
import { lastOwnerOf, proposalsFor } from "../../documents/purge.js";
import { ownBackups } from "../../maintenance/backups/folder.js";
import type { PurgeParts } from "../../maintenance/purge.js";
import { tryFinishPurges } from "../../maintenance/purging.js";
import { forget as forgetMemory } from "../forget.js";
import { forgetAll, liveAbout, retainedAbout, stillToForget, writtenIn } from "../forget-about.js";
import { lastPurgeOf, type Purger, purgeDraft, requireMayPurge, requirePurgeable } from "../purge.js";
import { mustUpgradeSchema, upgradesForPurge } from "../purge-upgrades.js";
import { writeRecord } from "../record-write.js";
import type { Keyed, MemoryWrite } from "../remember.js";
import { restore as restoreMemory } from "../restore.js";
import { requireRecord, written, writtenShape } from "./memories.js";

type Parts = WriteParts & PurgeParts & Uses<"hostName" | "membership">;

const purgeField = fields.flag.optional().describe("Also erase the text for good, on every node and in its snapshots");
const purgePending = (): z.ZodType<boolean | undefined> =>
  z.boolean().optional().describe("After a purge: true if this node's files may still hold the text");

function purgerOf(
  call: Call<Uses<"key" | "membership">>,
  input: { session?: string | undefined },
  other?: Workspace,
): Purger {
  const { membership, key } = call.parts;
  const author = call.author(input);
  const workspace = other ?? author.workspace;
  const isOwner = membership.isPersonal(workspace) || membership.roster().isAdmin(key.fingerprint);
  return { ...author, workspace, isAdmin: !call.caller.scope && isOwner };
}

/** Erases every text that a record has had, on each node that hears of it. Purging again answers with that purge. */
function purge(call: Call<CommitParts>, purger: Purger, typed: string, keyed: Keyed): Promise<MemoryWrite> {
  const reader = recordsIn(call.parts, purger.workspace);
  return writeRecord(call.parts, purger, typed, keyed, {
    find: (_, { id }) => requirePurgeable(requireRecord(call, [purger.workspace], id)),
    request: (id) => ["purge", id],
    recognises: ({ record, action }, id) => record === id && action === ACTION.purge,
    plan(record) {
      const document = isRecordOf(record, DOCUMENT) ? record : undefined;
      const owner = document && lastOwnerOf(reader, document);
      requireMayPurge(purger, record, owner);
      const earlier = lastPurgeOf(record);
      if (earlier) return earlier;
      const proposals = document ? proposalsFor(reader, document).slice(0, LIMITS.frameChanges - 1) : [];
      return [purgeDraft(record, owner), ...proposals.map((proposal) => purgeDraft(proposal))];
    },
  });
}

/** A memory that was forgotten and collected names its subject only in the snapshots. */
async function retainedAnywhere(parts: Parts, workspace: Workspace, subject: string): Promise<RecordId[]> {
  const { store, clock, home } = parts;
  const found = [await retainedAbout(clock, { db: store.db, table: "retired_bodies" }, workspace, subject)];
  for (const file of store.db.memory ? [] : [...managedSnapshots(home).map(({ file }) => file), ...ownBackups(parts)]) {
    try {
      const db = openSnapshot(file);
      found.push(await retainedAbout(clock, { db, table: "bodies" }, workspace, subject).finally(() => db.close()));
    } catch {
      // A snapshot that cannot be read must not block the purge, which will remove it.
    }
  }
  return found.flat();
}

interface Selection {
  subject: string | undefined;
  session: string | undefined;
  isPurge: boolean;
}

async function selected(parts: Parts, purger: Purger, { subject, session, isPurge }: Selection): Promise<RecordId[]> {
  const { workspace } = purger;
  const inSession = session === undefined ? undefined : writtenIn(parts, workspace, session);
  if (subject === undefined) return stillToForget(parts, purger, inSession ?? [], isPurge);
  const about = [
    ...liveAbout(parts, workspace, subject),
    ...(isPurge ? await retainedAnywhere(parts, workspace, subject) : []),
  ];
  const wanted = inSession && new Set(inSession);
  return stillToForget(parts, purger, wanted ? about.filter((id) => wanted.has(id)) : about, isPurge);
}

export const forget = operation({
  summary: "Forget a memory on every node, or purge any record",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, purge: purgeField, ...fields.writeFields }),
  output: () => z.object({ ...writtenShape(), purgePending: purgePending(), mustUpgrade: mustUpgradeSchema() }),
  async run(call: Call<Parts>, input) {
    const { parts } = call;
    const keyed = { key: input.key, scope: call.about };
    if (!input.purge) return written(call, await forgetMemory(parts, call.author(input), input.id, keyed));
    const write = await purge(call, purgerOf(call, input), input.id, keyed);
    const saved = { id: String(write.id), version: String(write.version), created: write.created };
    const isFinished = await tryFinishPurges(parts);
    const copies = await replicate(call, write, saved, "push");
    return {
      ...saved,
      copies,
      purgePending: !isFinished,
      ...(await upgradesForPurge(call, write.workspace, [write.id])),
    };
  },
});

export const forgetAbout = operation({
  summary: "Forget every memory about one subject, or from one session",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    about: z.string().optional().describe("The subject"),
    inSession: z.string().optional().describe("The session. Its episodes in the personal workspace go too"),
    purge: purgeField,
    dryRun: fields.flag.optional().describe("Only list what would be forgotten"),
    ...fields.writeFields,
  }),
  output: () =>
    z.object({
      ids: z.array(z.string()),
      copies: z.number(),
      purgePending: purgePending(),
      mustUpgrade: mustUpgradeSchema(),
      notice: writeNotice(),
    }),
  async run(call: Call<Parts>, input) {
    const { parts } = call;
    const author = purgerOf(call, input);
    const { about, inSession, purge: isPurge = false, key } = input;
    if (about === undefined && inSession === undefined) {
      throw new FleetmemError("invalid_input", 'Invalid input: "about" is missing.', "Name a subject, or a session.");
    }
    const subject = about === undefined ? call.about : call.subject(about);
    const session = inSession === undefined ? undefined : sessionName(inSession);
    // What other nodes have written should go too.
    if (!call.caller.local) await parts.replication.beforeRead();
    const batches: { purger: Purger; targets: RecordId[] }[] = [];
    for (const workspace of session === undefined ? [author.workspace] : withPersonal(call)) {
      const purger = purgerOf(call, input, workspace);
      batches.push({ purger, targets: await selected(parts, purger, { subject, session, isPurge }) });
    }
    if (input.dryRun) return { ids: batches.flatMap(({ targets }) => targets.map(String)), copies: 0 };

    const frames: Committed[][] = [];
    for (const { purger, targets } of batches)
      frames.push(await forgetAll(parts, purger, targets, { subject, purge: isPurge, key, scope: call.about }));
    const ids = frames.flat().flatMap(({ changes }) => changes.map((change) => String(change.record)));
    const pending = isPurge ? { purgePending: !(await tryFinishPurges(parts)) } : {};
    // A repeat finds nothing left, and must still wait for the first call's frames to be confirmed.
    const last = frames[0]?.at(-1) ?? parts.frames.logOf(author.workspace);
    const copies = last ? await replicate(call, last, { ids }, "push") : 1;
    const upgrades = isPurge && (await upgradesForPurge(call, author.workspace, batches[0]?.targets ?? []));
    return { ids, copies, ...pending, ...upgrades };
  },
});

export const restore = operation({
  summary: "Make a new memory from a forgotten one, within the retention window",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, ...fields.writeFields }),
  output: () => z.object(writtenShape()),
  async run(call: Call<Parts>, input) {
    return written(
      call,
      await restoreMemory(call.parts, call.author(input), input.id, { key: input.key, scope: call.about }),
    );
  },
});
