import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { saveSetting } from "../../../store/settings.js";
import { requireNewFile, writeOutput } from "../../../store/whole-file.js";
import { encodeKeyBackup } from "../key-backup.js";
import { profileOf } from "../profile.js";
import type { PurgeParts } from "../purge.js";
import { tryFinishPurges } from "../purging.js";
import { rebuildViews } from "../rebuild.js";

type Parts = PurgeParts & Uses<"frames" | "membership" | "projector">;

export const rebuild = operation({
  summary: "Derive the tables and the text index from the log again",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ frames: z.number(), mended: z.number(), indexed: z.number() }),
  async run({ parts }: Call<Parts>) {
    const rebuilt = await rebuildViews(parts);
    await tryFinishPurges(parts);
    return rebuilt;
  },
});

export const keyExport = operation({
  summary: "Save this node's key and setup, from which it can be brought back on another machine",
  access: "admin",
  input: z.strictObject({ file: z.string().min(1) }),
  output: () => z.object({ file: z.string(), fingerprint: z.string(), fleet: z.string() }),
  async run({ parts }: Call<Parts>, input) {
    const { store, key, clock, membership } = parts;
    const file = requireNewFile(input.file);
    const profile = store.read(() => profileOf(parts));
    const keyExportedAt = clock.now();
    await writeOutput(file, encodeKeyBackup(key, { ...profile, settings: { ...profile.settings, keyExportedAt } }));
    saveSetting(store, "keyExportedAt", keyExportedAt);
    return { file, fingerprint: String(key.fingerprint), fleet: String(membership.fleet()) };
  },
});
