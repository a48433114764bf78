import * as z from "zod";
import { encodeKeyBackup } from "../recovery/key-backup.js";
import { profileOf } from "../recovery/profile.js";
import { rebuildViews } from "../recovery/rebuild.js";
import { saveSetting } from "../store/settings.js";
import { managedSnapshots } from "../store/snapshots.js";
import { requireNewFile, writeOutput } from "../store/whole-file.js";
import { changeRefill, endRefillIfAlone, ownGaps } from "../sync/local-refill.js";
import { afterGivingUp } from "../sync/refill.js";
import * as fields from "./fields.js";
import { requireNetwork } from "./fleet.js";
import { exchangeAll } from "./links.js";
import { operation } from "./operation.js";
import type { Parts } from "./parts.js";
import { settlePurges } from "./purging.js";
import { awaitedOf, type Status } from "./status.js";

export const rebuild = operation({
  summary: "Derive the tables and the text index from the log again",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ frames: z.number(), mended: z.number(), indexed: z.number() }),
  async run({ parts }) {
    const rebuilt = await rebuildViews(parts);
    await settlePurges(parts);
    return rebuilt;
  },
});

/** A node that dials nobody cannot fetch anything. */
function reseedUnlinked(parts: Parts): string {
  const { store, home } = parts;
  const [newest] = ownGaps(parts) ? managedSnapshots(home) : [];
  if (endRefillIfAlone(parts)) {
    const advice = newest ? ` If anything is missing, run \`fleetmem snapshot restore ${newest.file}\`.` : "";
    return `This node has no peers, so nothing can come back by sync.${advice}`;
  }
  // Each peer then finds that none of its log has been read, and offers it from the start.
  store.write(() => store.sql("DELETE FROM cursors").run());
  const otherwise = ownGaps(parts) ? " If none will, run `fleetmem reseed --give-up`." : "";
  return `This node dials no other. Its peers refill it when they next sync, once it is serving.${otherwise}`;
}

export function gaveUpOn(awaited: Status["awaited"]): {
  pushed: number;
  pulled: number;
  reseeded: boolean;
  warnings: string[];
} {
  const names = awaited.map(({ name }) => name).join(", ");
  const warning = names
    ? `This node no longer waits for ${names}. What only they hold is missing until they return.`
    : "This node waits for nobody.";
  return { pushed: 0, pulled: 0, reseeded: false, warnings: [warning] };
}

export const reseed = operation({
  summary: "Read every peer's log again from its start, keeping unsent writes",
  access: "admin",
  input: z.strictObject({
    giveUp: fields.flag.optional().describe("Instead, stop waiting for members that will not return after a loss"),
  }),
  output: () =>
    z.object({ pushed: z.number(), pulled: z.number(), reseeded: z.boolean(), warnings: z.array(z.string()) }),
  async run(call, { giveUp }) {
    const { parts } = call;
    if (giveUp) {
      const awaited = awaitedOf(ownGaps(parts), parts.membership.roster());
      changeRefill(parts, afterGivingUp);
      return gaveUpOn(awaited);
    }
    requireNetwork(call, "Reseeding");
    if (parts.links.all().length > 0) return { ...(await exchangeAll(call, { reseed: true })), warnings: [] };
    return { pushed: 0, pulled: 0, reseeded: false, warnings: [reseedUnlinked(parts)] };
  },
});

export const keyExport = operation({
  summary: "Save this node's key and setup, from which it can be brought back on another machine",
  access: "admin",
  input: z.strictObject({ file: z.string().min(1) }),
  output: () => z.object({ file: z.string(), fingerprint: z.string(), fleet: z.string() }),
  async run({ parts }, input) {
    const { store, key, clock, membership } = parts;
    const file = requireNewFile(input.file);
    const profile = store.read(() => profileOf(parts));
    const keyExportedAt = clock.now();
    await writeOutput(file, encodeKeyBackup(key, { ...profile, settings: { ...profile.settings, keyExportedAt } }));
    saveSetting(store, "keyExportedAt", keyExportedAt);
    return { file, fingerprint: String(key.fingerprint), fleet: String(membership.fleet()) };
  },
});
