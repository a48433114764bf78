import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { parseTimeOrAgo } from "../../../call/times.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { ACTION } from "../../../log/header.js";
import { agentName, subjectName, type Workspace, workspaceName } from "../../../names.js";
import { requireNewFile, writeOutput } from "../../../store/whole-file.js";
import { checkStoredReceipts } from "../../guard/obligations.js";
import { checkLogs, checkStorage } from "../audit/check-log.js";
import { checkVaults } from "../audit/check-vaults.js";
import { checkViews } from "../audit/check-views.js";
import { type AuditEntry, auditEntries } from "../audit/entries.js";
import { CHECKS, Problems } from "../audit/problems.js";
import { type ReadSnapshot, withReadSnapshot } from "../audit/read-snapshot.js";
import { type BundleVerdict, checkAgainst, verifyBundle } from "../audit/verify-bundle.js";
import { bundleText, logsToBundle } from "../audit/write-bundle.js";

type Parts = Uses<"clock" | "frames" | "home" | "key" | "membership" | "records" | "replication" | "store">;

function entrySchema(): z.ZodType<AuditEntry> {
  const text = z.string();
  return z.object({
    at: text,
    storedAt: text,
    workspace: text.nullable(),
    agent: text,
    session: text,
    node: text,
    fingerprint: text,
    action: text,
    kind: text,
    id: text,
    version: text,
    about: text.nullable(),
    step: text.optional(),
  });
}

function writeBundle(
  parts: Uses<"clock" | "key" | "store">,
  typed: string,
  workspace: Workspace | undefined,
): Promise<{ file: string; frames: number }> {
  const file = requireNewFile(typed);
  const order = { key: parts.key, nowMs: parts.clock.now(), workspace };
  return withReadSnapshot(parts, async (snapshot) => {
    await writeOutput(file, bundleText(snapshot, order));
    return { file, frames: logsToBundle(snapshot, order).reduce((sum, { position }) => sum + position, 0) };
  });
}

const { by, about, since, until } = fields.filterFields;

export const audit = operation({
  summary: "List who changed what and when, newest first",
  access: "admin",
  input: z.strictObject({
    workspace: z.string().optional().describe("Default: all, and the roster"),
    by,
    about,
    since,
    until,
    id: fields.id.optional(),
    action: z.enum(Object.keys(ACTION)).optional(),
    kind: z.string().trim().toLowerCase().optional().describe("Such as memory, document, grant or revocation"),
    search: z.string().max(LIMITS.keyChars).optional().describe("Words or parts of words, in any field"),
    limit: fields.limit(1000, LIMITS.auditEntries),
    after: fields.count.optional().describe("The `next` of the page before"),
    bundle: z.string().optional().describe("Also write the whole signed history to this new file"),
  }),
  output: () =>
    z.object({
      entries: z.array(entrySchema()),
      next: z.number().nullable(),
      bundle: z.object({ file: z.string(), frames: z.number() }).nullable(),
    }),
  async run({ parts, caller }: Call<Parts>, input) {
    if (!caller.local) await parts.replication.beforeRead();
    const nowMs = parts.clock.now();
    const workspace = input.workspace === undefined ? undefined : workspaceName(input.workspace);
    if (workspace && !parts.frames.logOf(workspace)) {
      throw new FleetmemError(
        "not_found",
        `This node has no workspace "${workspace}".`,
        "`fleetmem workspace list` shows them.",
      );
    }
    const filter = {
      workspace,
      by: input.by === undefined ? undefined : agentName(input.by),
      about: input.about === undefined ? undefined : subjectName(input.about),
      action: input.action,
      kind: input.kind,
      search: input.search,
      id: input.id?.toLowerCase(),
      since: input.since === undefined ? undefined : parseTimeOrAgo(input.since, nowMs, "start"),
      until: input.until === undefined ? undefined : parseTimeOrAgo(input.until, nowMs, "end"),
    };
    const page = await auditEntries(parts, parts.membership.roster(), filter, {
      limit: input.limit,
      before: input.after,
    });
    return { ...page, bundle: input.bundle === undefined ? null : await writeBundle(parts, input.bundle, workspace) };
  },
});

async function checkNode(
  { key }: Uses<"key">,
  snapshot: ReadSnapshot,
  problems: Problems,
  against: string | undefined,
): Promise<number> {
  const frames = await checkLogs(snapshot, key.fingerprint, problems);
  // Views cannot be judged by a log that is itself in doubt.
  for (const mismatch of problems.count === 0 ? checkViews(snapshot) : []) {
    if (mismatch) problems.add("view", mismatch.workspace, mismatch.message);
    await snapshot.pace();
  }
  for (const { workspace, message } of checkStoredReceipts({ store: snapshot.store, key })) {
    problems.add("receipt", workspace, message);
  }
  const holds = snapshot.store.sql("SELECT 1 FROM frames WHERE id = unhex(?)");
  if (against !== undefined)
    await checkAgainst(against, (id) => holds.get(id) !== undefined, "this node's log", problems);
  return frames;
}

export const verify = operation({
  summary: "Check signatures, chains, grants, bodies, views and receipts, and the files of vaults",
  access: "admin",
  input: z.strictObject({
    bundle: z.string().optional().describe("Check this audit bundle instead"),
    against: z.string().optional().describe("An earlier bundle, none of whose history may have been removed"),
    fleet: z.string().optional().describe("The fingerprint of the fleet that it must belong to"),
  }),
  output: () =>
    z.object({
      ok: z.boolean(),
      problems: z.array(z.object({ check: z.enum(CHECKS), workspace: z.string().nullable(), message: z.string() })),
      problemCount: z.number(),
      hint: z.string().nullable(),
      frames: z.number(),
      bundle: z.object({ fleet: z.string(), node: z.string(), createdAt: z.string(), frames: z.number() }).nullable(),
    }),
  async run({ parts, caller }: Call<Parts & Uses<"vaults">>, { bundle, against, fleet }): Promise<BundleVerdict> {
    if (bundle !== undefined) return verifyBundle({ bundle, against, fleet }, parts.home);
    const problems = new Problems();
    await checkStorage(parts.store, problems);
    const frames =
      problems.count === 0
        ? await withReadSnapshot(parts, (snapshot) => checkNode(parts, snapshot, problems, against))
        : 0;
    if (frames > 0 && !caller.local) await checkVaults(parts, problems);
    if (fleet !== undefined && fleet.trim().toLowerCase() !== parts.membership.fleet()) {
      problems.add("log", null, `This node is in the fleet ${parts.membership.fleet()}, not the one that was named.`);
    }
    return { ...problems.verdict(), frames, bundle: null };
  },
});
