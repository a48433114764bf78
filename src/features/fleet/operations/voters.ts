import * as z from "zod";
import { type Call, requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { Infer } from "../../../call/shapes.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Fingerprint } from "../../../names.js";
import { FULL_ACCESS } from "../../../roster/grant.js";
import { mayVote } from "../../../sync/voting/duties.js";
import { majorityOf } from "../../../sync/voting/standing.js";
import { changeVoters } from "../../../sync/voting/succession.js";
import type { Voting } from "../../../sync/voting/voting.js";
import { ownName } from "../names.js";
import { findMember, type RosterAdmin, type RosterAdminParts, requireAdmin, rosterAdminOf } from "../roster-admin.js";

type Parts = RosterAdminParts & Uses<"replication" | "voting">;

function votersSchema() {
  const voter = z.object({
    name: z.string(),
    fingerprint: z.string(),
    counts: z.boolean().describe("Whether it would vote on a claim from this node now"),
    problem: z.string().nullable(),
  });
  return z.object({ voters: z.array(voter), needed: z.number().describe("How many a claim needs") });
}

type Report = Infer<typeof votersSchema>;

export async function reportVoters(self: Uses<"hostName" | "key">, voting: Voting, local?: boolean): Promise<Report> {
  if (!local) await voting.parts.prepare();
  for (;;) {
    const set = (await voting.parts.roster()).voters();
    const answers = await voting.canvass(set, { ask: "status" }, { only: set.nodes, local });
    const roster = await voting.parts.roster();
    if (roster.voters().id !== set.id) continue;
    const voters = answers.map(({ node, says, reason = null }) => ({
      name: node === self.key.fingerprint ? ownName(self, roster) : roster.nameOf(node),
      fingerprint: String(node),
      counts: says === "yes",
      problem: reason,
    }));
    return { voters, needed: majorityOf(voters.length) };
  }
}

export const voters = operation({
  summary: "List the nodes that must agree on a claim, and whether each answers",
  access: "admin",
  input: z.strictObject({}),
  output: votersSchema,
  async run({ parts, caller }: Call<Parts>) {
    if (!caller.local) await parts.replication.beforeRead();
    return reportVoters(parts, await parts.voting(), caller.local);
  },
});

export async function setVoters(
  admin: RosterAdmin,
  voting: Voting,
  input: z.output<typeof votersSet.input>,
): Promise<Report> {
  const roster = await requireAdmin(admin, "change the voters");
  const self = admin.key.fingerprint;
  if (!roster.mayGrant(self, FULL_ACCESS)) {
    const hint = `Run it on one, such as the founder, ${roster.nameOf(roster.fleet)}.`;
    throw new FleetmemError("forbidden", "Only an admin of every workspace can change the voters.", hint);
  }
  const named = (typed: string): Fingerprint =>
    typed === ownName(admin, roster) ? self : findMember(roster, typed, self).fingerprint;
  const nodes = [...new Set(input.nodes.map(named))];
  const unfit = nodes.find((node) => !mayVote(roster, node));
  if (unfit || nodes.length === 0) {
    const cause = unfit
      ? `${roster.nameOf(unfit)} cannot vote: it is revoked, ephemeral, or granted only some workspaces.`
      : "No node is named.";
    throw new FleetmemError("invalid_input", cause, "Name lasting nodes from `fleetmem members`.");
  }
  await changeVoters(voting, { nodes, isChosen: true, isForced: input.force });
  return reportVoters(admin, voting);
}

export const votersSet = operation({
  summary: "Change the voters. The old ones hand over their leases and finishes",
  access: "admin",
  input: z.strictObject({
    nodes: fields.names(LIMITS.voters, LIMITS.nameChars).describe("Names, or starts of fingerprints"),
    force: fields.flag.optional().describe("Skip the handover. A task that is held or finished may be offered again"),
  }),
  output: votersSchema,
  async run(call: Call<Parts>, input): Promise<Report> {
    const { parts } = call;
    requireNetwork(call, "Changing the voters");
    await parts.replication.beforeRead();
    const report = await setVoters(rosterAdminOf(parts), await parts.voting(), input);
    await parts.replication.flush();
    return report;
  },
});
