import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { requireNetwork } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { agentName, nodeName, type Workspace, workspaceName } from "../../../names.js";
import { type Access, FULL_ACCESS, rosterSchemas } from "../../../roster/grant.js";
import { decodeInvite, encodeInvite, hashSecret, newSecret } from "../../../roster/invite.js";
import { localWarnings } from "../../../roster/local-notice.js";
import { membersSeenBy } from "../../../roster/visibility.js";
import { type JoinParts, joinFleet } from "../../../sync/client/join.js";
import type { SyncReport } from "../../../sync/client/replication.js";
import { parseAddress } from "../../../sync/transports/address.js";
import { ensureNodePolicy } from "../../guard/policies.js";
import { policySchema } from "../../guard/shapes.js";
import { ownName } from "../names.js";
import {
  type RosterAdmin,
  type RosterAdminParts,
  refuseMovedHome,
  requireAdmin,
  rosterAdminOf,
} from "../roster-admin.js";

type Parts = JoinParts & Uses<"home" | "hostName" | "replication">;

const nameList = fields.names(LIMITS.namesInGrant, LIMITS.nameChars);
/** Leaving it out grants all, which an empty list or an unset shell variable must not do. */
const grantedNames = nameList
  .refine((names) => names.length > 0, { error: "is blank: name what to grant, or leave it out to grant all" })
  .optional();

const invitedSchema = () => z.object({ token: z.string(), address: z.string(), expiresAt: z.string() });
type Invited = z.infer<ReturnType<typeof invitedSchema>>;

export const invite = operation({
  summary: "Make a token with which another node joins the fleet",
  access: "admin",
  input: z.strictObject({
    workspaces: grantedNames.describe("Default: all"),
    agents: grantedNames.describe("The agents that it may write as; default: any"),
    readOnly: fields.flag.optional(),
    admin: fields.flag.optional(),
    address: z.string().optional().describe("Where it should dial this node; default: the address last served"),
    expires: fields.duration.optional().describe("Default: 1d"),
    uses: fields.count
      .refine((uses) => uses >= 1 && uses <= LIMITS.inviteUses, { error: `must be from 1 to ${LIMITS.inviteUses}` })
      .optional()
      .describe("How many nodes may join with it; default: 1"),
    ephemeral: fields.flag.optional().describe("For short-lived machines, which are dropped from status when silent"),
    rejoin: fields.flag.optional().describe("Only for nodes that were in the fleet: each gets the grant that it had"),
  }),
  output: invitedSchema,
  run: ({ parts }: Call<RosterAdminParts>, input): Promise<Invited> => issueInvite(rosterAdminOf(parts), input),
});

/** What a rejoining invite offers by itself, should a replica of release 1 redeem it. */
const NO_ACCESS: Access = { workspaces: [], write: false, agents: [], admin: false };

export async function issueInvite(rosterAdmin: RosterAdmin, input: z.output<typeof invite.input>): Promise<Invited> {
  const { key, clock } = rosterAdmin;
  const { uses, ephemeral, rejoin } = input;
  if (rejoin && (input.workspaces || input.agents || input.readOnly || input.admin || ephemeral)) {
    throw new FleetmemError(
      "invalid_input",
      "With --rejoin each node gets the grant that it had, so the invite cannot describe one.",
      "Drop --rejoin, or the flags that describe a grant.",
    );
  }
  const access: Access = rejoin
    ? NO_ACCESS
    : {
        workspaces: input.workspaces?.map(workspaceName) ?? null,
        write: !input.readOnly,
        agents: input.agents?.map(agentName) ?? null,
        admin: input.admin ?? false,
      };
  const roster = await requireAdmin(rosterAdmin, "invite");
  if (!roster.mayGrant(key.fingerprint, access)) {
    throw new FleetmemError(
      "forbidden",
      "An admin cannot grant more than its own grant allows.",
      "Narrow the invite with --workspace, --agents or --read-only.",
    );
  }
  const served =
    input.address === undefined
      ? await rosterAdmin.served()
      : { address: parseAddress(input.address).url, pinned: false };
  if (!served) {
    throw new FleetmemError(
      "invalid_input",
      "This node has never listened for peers, so the invite has no address.",
      "Start `fleetmem serve --listen 0.0.0.0:7441` first, or pass --address.",
    );
  }
  // The founder needs no grant, but others should know it by name.
  if (roster.fleet === key.fingerprint && roster.chainOf(key.fingerprint).length === 0) {
    await rosterAdmin.enter({ ...FULL_ACCESS, node: key.fingerprint, name: rosterAdmin.hostName });
  }
  const secret = newSecret(rosterAdmin.random);
  const expiresAt = clock.now() + (input.expires ?? LIMITS.inviteLifeMs);
  await rosterAdmin.invites.save(hashSecret(secret), { ...access, uses, ephemeral, rejoin }, expiresAt);
  const token = encodeInvite({ ...served, fingerprint: key.fingerprint, secret, expiresAt });
  return { token, address: served.address, expiresAt: isoTime(expiresAt) };
}

/** An invite's answer has only a part of the roster. The first exchange brings the rest, which may change what is shared. */
async function firstSync(parts: Parts, wereShared: readonly Workspace[]): Promise<SyncReport> {
  const { links, membership, replication } = parts;
  const first = await replication.syncAll();
  const hasDropped = links.removeAll((peer) => membership.roster().isRevoked(peer));
  membership.keepRefusedLocal();
  const covered = wereShared.filter((workspace) => membership.whyLocal(workspace) === "not_shared_yet");
  for (const workspace of covered) membership.keepShared(workspace);
  if (!hasDropped && covered.length === 0) return first;
  const second = await replication.syncAll();
  return { ...second, pushed: first.pushed + second.pushed, pulled: first.pulled + second.pulled };
}

export const join = operation({
  summary: "Join a fleet with an invite, keeping this node's data",
  access: "admin",
  input: z.strictObject({
    token: z.string().max(LIMITS.queryChars),
    name: z.string().optional().describe("Default: this machine's host name"),
    keepLocal: nameList.optional().describe("Workspaces that must not leave this node"),
    newFleet: fields.flag.optional().describe("Leave the present fleet for the invite's, as after `refound`"),
  }),
  output: () =>
    z.object({
      fingerprint: z.string(),
      name: z.string(),
      hub: z.string(),
      workspaces: z.array(z.string()),
      local: z.array(z.string()),
      pushed: z.number(),
      pulled: z.number(),
      warnings: z.array(z.string()),
      notices: z.array(z.string()).describe("For each local workspace that nobody chose: why, and how to share it"),
      policy: policySchema().describe("What a fresh read does while the fleet is out of reach"),
    }),
  async run(call: Call<Parts>, input) {
    const { parts } = call;
    requireNetwork(call, "Joining");
    refuseMovedHome(parts);
    const invitation = decodeInvite(input.token);
    const wereShared = parts.membership.workspaces("shared");
    await joinFleet(parts, invitation, {
      name: nodeName(input.name ?? ownName(parts, parts.membership.roster())),
      keepLocal: (input.keepLocal ?? []).map(workspaceName),
      newFleet: input.newFleet ?? false,
    });
    const policy = ensureNodePolicy(parts.store);
    // The node has joined whatever becomes of its first exchange.
    const { pushed, pulled, failures } = await firstSync(parts, wereShared);
    const self = parts.key.fingerprint;
    const roster = parts.membership.roster();
    const local = parts.membership.workspaces("local");
    const granted = roster.accessOf(self).flatMap((access) => access.workspaces ?? []);
    const workspaces = [...new Set([...parts.membership.workspaces("shared"), ...granted])]
      .filter((name) => !local.includes(name as Workspace))
      .sort();
    const warnings = failures.map((failure) => failure.message);
    return {
      fingerprint: String(self),
      name: roster.nameOf(self),
      hub: String(invitation.fingerprint),
      workspaces,
      local: local as string[],
      pushed,
      pulled,
      warnings,
      notices: localWarnings(parts.membership, local),
      policy,
    };
  },
});

function memberSchema() {
  return z.object({
    fingerprint: z.string(),
    name: z.string(),
    admitted: z.boolean(),
    access: z.array(rosterSchemas.value.access),
    ephemeral: z.boolean().optional(),
    revokedInPartBy: z
      .array(z.string())
      .optional()
      .describe("Admins that revoked it, though it stays by a grant beyond theirs"),
  });
}

export type MemberReport = z.infer<ReturnType<typeof memberSchema>>;

export const members = operation({
  summary: "List the fleet's nodes and what each may do",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(memberSchema()) }),
  run: ({ parts }: Call<RosterAdminParts>): Promise<{ results: MemberReport[] }> => listMembers(rosterAdminOf(parts)),
});

export async function listMembers(rosterAdmin: RosterAdmin): Promise<{ results: MemberReport[] }> {
  const roster = await rosterAdmin.roster();
  const seen = membersSeenBy(roster, rosterAdmin.key.fingerprint);
  const names = new Map(seen.map(({ fingerprint, name }) => [fingerprint, name]));
  const results = seen.map(({ access, ...member }) => {
    const revocations = member.admitted ? roster.revocationsOf(member.fingerprint) : [];
    const revokers = [...new Set(revocations.flatMap(({ signer }) => names.get(signer) ?? []))];
    return {
      ...member,
      access: access.map(({ workspaces, write, agents, admin }) => ({ workspaces, write, agents, admin })),
      ...(roster.isEphemeral(member.fingerprint) && { ephemeral: true }),
      ...(revokers.length > 0 && { revokedInPartBy: revokers }),
    };
  });
  return { results };
}
