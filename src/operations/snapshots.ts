import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { collect, takeManagedSnapshot } from "../recovery/collect.js";
import { type Merged, mergeDatabase } from "../recovery/merge.js";
import { recordEvent } from "../store/events.js";
import { saveSetting } from "../store/settings.js";
import { managedSnapshots, openSnapshot, writeSnapshot } from "../store/snapshots.js";
import { asOutputError, requireNewFile } from "../store/whole-file.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { settlePurges } from "./purging.js";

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
  async run({ parts }, input) {
    if (!input.dryRun) await settlePurges(parts);
    return collect(parts, input);
  },
});

export const snapshotCreate = operation({
  summary: "Copy the database as it is now, while the node goes on working",
  access: "admin",
  input: z.strictObject({ file: z.string().optional().describe("Default: in the home, where purges reach it") }),
  output: () => z.object({ file: z.string(), bytes: z.number(), managed: z.boolean(), rotated: z.array(z.string()) }),
  async run({ parts }, input) {
    await settlePurges(parts);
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
  summary: "List the snapshots in the home, newest first",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(z.object({ file: z.string(), kind: z.string(), bytes: z.number() })) }),
  run: ({ parts }) => ({
    results: managedSnapshots(parts.home).map(({ file, kind }) => ({
      file,
      kind: String(kind),
      bytes: statSync(file).size,
    })),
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

export const snapshotRestore = operation({
  summary: "Merge a snapshot into this node. Later forgets, purges and revocations hold",
  access: "admin",
  input: z.strictObject({ file: z.string().min(1) }),
  output: () =>
    z.object({
      frames: z.number(),
      bodies: z.number(),
      damaged: z.number(),
      refused: z.number(),
      keptLocal: z.array(z.string()),
      warnings: z.array(z.string()),
    }),
  async run({ parts }, input) {
    const source = openSnapshot(resolve(input.file));
    const merged = await mergeDatabase(parts, source).finally(() => source.close());
    const detail = { frames: merged.frames, bodies: merged.bodies };
    recordEvent(parts.store, { type: "restored", at: parts.clock.now(), detail });
    await settlePurges(parts);
    return { ...merged, warnings: warningsOf(merged) };
  },
});
