import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { forgetCursors } from "../../../log/sqlite-log.js";
import { managedSnapshots } from "../../../store/snapshots.js";
import { changeRefill, endRefillIfAlone, isNodeAlone, ownPendingRefill } from "../../../sync/peers/local-refill.js";
import { afterGivingUp, pendingRefillOf, type RefillChange } from "../../../sync/protocol/refill.js";
import type { PurgeParts } from "../../maintenance/purge.js";
import { exchangeAll } from "./links.js";

type Parts = PurgeParts & Uses<"links" | "membership" | "replication" | "vaults">;

const reseededSchema = () =>
  z.object({ pushed: z.number(), pulled: z.number(), reseeded: z.boolean(), warnings: z.array(z.string()) });
type Reseeded = z.infer<ReturnType<typeof reseededSchema>>;

const NOTHING_MOVED = { pushed: 0, pulled: 0, reseeded: false };

/** A node that dials nobody cannot fetch anything. */
function reseedUnlinked(parts: Parts): string {
  const { store, home } = parts;
  const [newest] = ownPendingRefill(parts) ? managedSnapshots(home) : [];
  if (endRefillIfAlone(parts)) {
    const advice = newest ? ` If anything is missing, run \`fleetmem snapshot restore ${newest.file}\`.` : "";
    return `This node has no peers, so nothing can come back by sync.${advice}`;
  }
  // Each peer then finds that none of its log has been read, and offers it from the start.
  forgetCursors(store);
  const otherwise = ownPendingRefill(parts) ? " If none will, run `fleetmem reseed --give-up`." : "";
  return `This node dials no other. Its peers refill it when they next sync, once it is serving.${otherwise}`;
}

/** `reseed --give-up`. `apply` changes the refill's state, in whichever store holds it. */
export async function stopWaiting(apply: (change: RefillChange) => void | Promise<void>): Promise<Reseeded> {
  let names: string | undefined;
  await apply((state, topology) => {
    const awaited = pendingRefillOf(state, topology)?.awaited;
    names = awaited?.map((node) => topology.roster.nameOf(node)).join(", ");
    return afterGivingUp(state, topology);
  });
  const warning = names
    ? `This node no longer waits for ${names}. What only they hold is missing until they return.`
    : "This node waits for nobody.";
  return { ...NOTHING_MOVED, warnings: [warning] };
}

export const reseed = operation({
  summary: "Read every peer's log and every vault again from its start, keeping unsent writes",
  access: "admin",
  input: z.strictObject({
    giveUp: fields.flag.optional().describe("Instead, stop waiting for members that will not return after a loss"),
  }),
  output: reseededSchema,
  async run(call: Call<Parts>, { giveUp }) {
    const { parts } = call;
    if (giveUp) return stopWaiting((change) => changeRefill(parts, change));
    requireNetwork(call, "Reseeding");
    if (parts.links.all().length > 0) return { ...(await exchangeAll(call, { reseed: true })), warnings: [] };
    if (parts.vaults.all().length === 0) return { ...NOTHING_MOVED, warnings: [reseedUnlinked(parts)] };
    const moved = await exchangeAll(call, { reseed: true });
    return { ...moved, warnings: isNodeAlone(parts) && endRefillIfAlone(parts) ? [] : [reseedUnlinked(parts)] };
  },
});
