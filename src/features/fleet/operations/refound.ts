import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { type Fingerprint, isSystemLog } from "../../../names.js";
import { FULL_ACCESS, rosterLogOf } from "../../../roster/grant.js";
import { refoundedRoster } from "../../../roster/refounding.js";
import { Roster } from "../../../roster/roster.js";
import type { LagParts } from "../../../sync/peers/freshness.js";
import { changeRefill } from "../../../sync/peers/local-refill.js";
import { refuseMovedHome } from "../roster-admin.js";

type Parts = LagParts & Uses<"home" | "random" | "replication">;

const refoundedSchema = () => z.object({ fleet: z.string(), members: z.array(z.string()) });
/** `members` are the nodes that can join the new fleet with `invite --rejoin`. */
export type Refounded = z.infer<ReturnType<typeof refoundedSchema>>;

export function reportRefounded(old: Roster, founder: Fingerprint): Refounded {
  const members = old
    .members()
    .filter(({ admitted, fingerprint }) => admitted && fingerprint !== founder && fingerprint !== old.fleet);
  return { fleet: founder, members: members.map(({ name }) => name) };
}

/** A founder's home that lost its key file has made a new key, and takes itself for a new fleet. Its old roster is still there. */
function formerRoster({ membership, frames, key }: Uses<"frames" | "key" | "membership">): Roster {
  const own = rosterLogOf(key.fingerprint);
  if (membership.roster().log !== own) return membership.roster();
  const head = frames.logs().find(({ workspace, local }) => isSystemLog(workspace) && !local && workspace !== own);
  if (!head) {
    const message = "This node is the founder of its fleet and has its key, so there is nothing to replace.";
    throw new FleetmemError("invalid_input", message, "To let a node in, run `fleetmem invite`.");
  }
  const roster = new Roster(head.workspace.slice(head.workspace.indexOf("/") + 1) as Fingerprint);
  for (const parcel of frames.after(head.log, 0, head.position)) roster.add(parcel);
  return roster;
}

/** Leaving a fleet that can still admit nodes would only split it. */
async function refuseWhileAnAdminAnswers(parts: Uses<"key" | "links" | "membership" | "replication">): Promise<void> {
  const { key, links, membership, replication } = parts;
  await replication.syncAll();
  const roster = membership.roster();
  const answering = links.all().flatMap(({ fingerprint, error }) => (fingerprint && !error ? fingerprint : []));
  const admin = [key.fingerprint, ...answering].find(
    (node) => roster.isAdmitted(node) && roster.mayGrant(node, FULL_ACCESS),
  );
  if (!admin || roster.fleet === key.fingerprint) return;
  throw new FleetmemError(
    "invalid_input",
    `The fleet still has an admin, ${roster.nameOf(admin)}, so it need not be replaced. Nothing was changed.`,
    "Run `fleetmem invite` there: for a new hub with --admin, and for the other nodes with --rejoin.",
  );
}

export const refound = operation({
  summary: "Replace a fleet whose admin keys are lost with a new one, with the same members and data",
  access: "admin",
  input: z.strictObject({ dryRun: fields.flag.optional().describe("List who could follow, and change nothing") }),
  output: refoundedSchema,
  async run(call: Call<Parts>, { dryRun }): Promise<Refounded> {
    const { parts } = call;
    const { store, key, clock, random, membership } = parts;
    refuseMovedHome(parts);
    requireNetwork(call, "Checking that no admin is left");
    await refuseWhileAnAdminAnswers(parts);
    return store.write(() => {
      const old = formerRoster(parts);
      const self = key.fingerprint;
      const report = reportRefounded(old, self);
      if (dryRun) return report;
      const wasMember = old.accessOf(self).length > 0;
      const name = old.nameOf(wasMember ? self : old.fleet);
      membership.adopt(self, refoundedRoster(old, { key, random, nowMs: clock.now() }, name), null, []);
      parts.links.removeAll();
      // An edge may lack what the hub had confirmed to others. No member knows the new roster better than it does.
      if (wasMember) {
        const refill = { heard: [], givenUp: [], isRosterCurrent: true };
        changeRefill(parts, (_, { nowMs }) => ({ refillingSince: report.members.length > 0 ? nowMs : null, refill }));
      }
      return report;
    });
  },
});
