import { statSync } from "node:fs";
import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { recordEvent } from "../../../store/events.js";
import { expandPath } from "../../../store/home.js";
import { saveSetting } from "../../../store/settings.js";
import { managedSnapshots, openSnapshot, writeSnapshot } from "../../../store/snapshots.js";
import { asOutputError, requireNewFile } from "../../../store/whole-file.js";
import { endRefillIfAlone, ownPendingRefill } from "../../../sync/peers/local-refill.js";
import { backUp } from "../backups/back-up.js";
import { folderToRestore, isFolder, ownBackups, ownFolder } from "../backups/folder.js";
import { mergeBackups } from "../backups/restore.js";
import { reportBackups } from "../backups/schedule.js";
import { collect, takeManagedSnapshot } from "../collect.js";
import { type Merged, type MergeParts, mergeDatabase } from "../merge.js";
import type { PurgeParts } from "../purge.js";
import { tryFinishPurges } from "../purging.js";

type Parts = PurgeParts & Uses<"frames" | "links" | "membership" | "projector" | "random">;

export const gc = operation({
  summary: "Take a snapshot, then erase superseded and forgotten text that is past the retention window",
  access: "admin",
  input: z.strictObject({
    force: fields.flag.optional().describe("Collect even though the clock has jumped"),
    dryRun: fields.flag.optional().describe("Only count"),
  }),
  output: () =>
    z.object({
      expired: z.number(),
      erased: z.number(),
      snapshot: z.string().nullable(),
      rotated: z.array(z.string()),
      pausedUntil: z.string().nullable(),
    }),
  async run({ parts }: Call<Parts>, input) {
    if (!input.dryRun) {
      // A backup that fails is in `status`, and is no reason not to collect.
      if (reportBackups(parts)?.purgePending) await backUp(parts).catch(() => {});
      await tryFinishPurges(parts);
    }
    return collect(parts, input);
  },
});

type Created = { file: string; bytes: number; managed: boolean; rotated: string[]; created?: boolean | undefined };

export const snapshotCreate = operation({
  summary: "Copy the database as it is now, while the node goes on working",
  access: "admin",
  input: z.strictObject({
    file: z.string().optional().describe("Default: in the home, where purges reach it"),
    backup: fields.flag.optional().describe("Make the scheduled backup now, in backup.dir"),
  }),
  output: () =>
    z.object({
      file: z.string(),
      bytes: z.number(),
      managed: z.boolean(),
      rotated: z.array(z.string()),
      created: z.boolean().optional().describe("For a backup: false if the newest held everything already"),
    }),
  async run({ parts }: Call<PurgeParts & Uses<"random">>, input): Promise<Created> {
    if (input.backup && input.file !== undefined) {
      throw new FleetmemError(
        "invalid_input",
        "A backup goes into backup.dir, and takes no file.",
        "Give one of them.",
      );
    }
    await tryFinishPurges(parts);
    if (input.backup) {
      const backup = await backUp(parts);
      return { ...backup, bytes: statSync(backup.file).size, managed: true };
    }
    if (input.file === undefined) {
      const { snapshot, rotated } = await takeManagedSnapshot(parts, "manual");
      return { file: snapshot, bytes: statSync(snapshot).size, managed: true, rotated };
    }
    const file = requireNewFile(input.file);
    const startedAt = parts.clock.now();
    await writeSnapshot(parts.store.file, file, parts.random).catch((error) => {
      throw asOutputError(error, file);
    });
    saveSetting(parts.store, "snapshotAt", startedAt);
    return { file, bytes: statSync(file).size, managed: false, rotated: [] };
  },
});

export const snapshotList = operation({
  summary: "List the snapshots in the home, then the backups, each newest first",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(z.object({ file: z.string(), kind: z.string(), bytes: z.number() })) }),
  run: ({ parts }: Call<Uses<"home" | "key" | "store">>) => ({
    results: [...managedSnapshots(parts.home), ...ownBackups(parts).map((file) => ({ file, kind: "backup" }))].flatMap(
      ({ file, kind }) => {
        // The worker may have rotated it out just now.
        const bytes = statSync(file, { throwIfNoEntry: false })?.size;
        return bytes === undefined ? [] : { file, kind, bytes };
      },
    ),
  }),
});

function warningsOf({ damaged, refused, keptLocal }: Merged): string[] {
  const foreign = "no grant of this node's fleet covers them";
  return [
    damaged > 0 && `${damaged} frames or texts in the snapshot are damaged, and were left out.`,
    refused > 0 && `${refused} frames were left out: ${foreign}. Restore into a new home, and export from there.`,
    keptLocal.length > 0 &&
      `These workspaces now stay on this node, since another key wrote their frames and ${foreign}: ${keptLocal.join(", ")}.`,
  ].filter((warning) => warning !== false);
}

type Restored = Merged & { files: string[]; warnings: string[] };

async function restoreFile(parts: MergeParts, file: string): Promise<Restored> {
  const source = openSnapshot(file);
  const merged = await mergeDatabase(parts, source).finally(() => source.close());
  return { ...merged, files: [file], warnings: warningsOf(merged) };
}

async function restoreFolder(parts: Parts, dir: string): Promise<Restored> {
  const { key } = parts;
  const { folder, others } = folderToRestore(dir, key.fingerprint);
  const { unreadable, ...merged } = await mergeBackups(parts, folder);
  endRefillIfAlone(parts);
  const warnings = [
    ...unreadable.map((file) => `${file} cannot be read, and was left out.`),
    ...warningsOf(merged),
    merged.frames === 0 && others.length > 0 && `Other nodes' backups were not read: ${others.join(", ")}.`,
    folder !== ownFolder(parts) &&
      `This node does not back up to ${folder}, so its purges will not reach the files there.`,
    ownFolder(parts) === undefined && "Backups are off here. `fleetmem config set backup.dir DIR` turns them on.",
    ownPendingRefill(parts) !== undefined &&
      "Later changes return by sync: run `fleetmem sync` on an edge, or `fleetmem serve` on a hub. If no peer will return, run `fleetmem reseed --give-up`.",
  ];
  return { ...merged, warnings: warnings.filter((warning) => warning !== false) };
}

export const snapshotRestore = operation({
  summary: "Merge a snapshot or a folder of backups into this node. Later forgets, purges and revocations hold",
  access: "admin",
  input: z.strictObject({ file: z.string().min(1) }),
  output: () =>
    z.object({
      frames: z.number(),
      bodies: z.number(),
      damaged: z.number(),
      refused: z.number(),
      keptLocal: z.array(z.string()),
      files: z.array(z.string()).describe("What was merged"),
      warnings: z.array(z.string()),
    }),
  async run({ parts }: Call<Parts>, input) {
    const path = expandPath(input.file);
    const restored = await (isFolder(path) ? restoreFolder : restoreFile)(parts, path);
    const detail = { frames: restored.frames, bodies: restored.bodies };
    recordEvent(parts.store, { type: "restored", at: parts.clock.now(), detail });
    await tryFinishPurges(parts);
    return restored;
  },
});
