import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { Roster } from "../../../roster/roster.js";
import { managedSnapshots } from "../../../store/snapshots.js";
import { changeRefill, endRefillIfAlone, ownGaps } from "../../../sync/peers/local-refill.js";
import type { Gaps } from "../../../sync/protocol/refill.js";
import { afterGivingUp } from "../../../sync/protocol/refill.js";
import type { PurgeParts } from "../../maintenance/purge.js";
import { exchangeAll } from "./links.js";

type Parts = PurgeParts & Uses<"links" | "membership" | "replication">;

export interface AwaitedMember {
  name: string;
  fingerprint: string;
}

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

export function gaveUpOn(awaited: AwaitedMember[]): {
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
  async run(call: Call<Parts>, { giveUp }) {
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

export function awaitedOf(gaps: Gaps | undefined, roster: Roster): AwaitedMember[] {
  return (gaps?.awaited ?? []).map((fingerprint) => ({ name: roster.nameOf(fingerprint), fingerprint }));
}
