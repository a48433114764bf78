import * as z from "zod";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { type Access, FULL_ACCESS, type Grant, type Revocation, rosterSchemas } from "../fleet/grant.js";
import { decodeInvite, encodeInvite, hashSecret, newSecret } from "../fleet/invite.js";
import type { Member, Roster } from "../fleet/roster.js";
import { membersSeenBy } from "../fleet/visibility.js";
import { ensureNodePolicy } from "../guard/policies.js";
import { LIMITS } from "../limits.js";
import {
  agentName,
  type Fingerprint,
  foldName,
  isSystemLog,
  nodeName,
  shortId,
  type Workspace,
  workspaceName,
} from "../names.js";
import { localWarnings } from "../state/local-notice.js";
import { refuseRelayHome } from "../store/relay-marker.js";
import { type Settings, setting } from "../store/settings.js";
import { parseAddress } from "../sync/address.js";
import { dropLinks, joinFleet } from "../sync/join.js";
import type { SyncReport } from "../sync/replication.js";
import type { Call } from "./call.js";
import * as fields from "./fields.js";
import { policySchema } from "./guard-shapes.js";
import { operation } from "./operation.js";
import type { Parts } from "./parts.js";
import { ownName } from "./status.js";

const nameList = fields.names(LIMITS.namesInGrant, LIMITS.nameChars);
/** Leaving it out grants all, which an empty list or an unset shell variable must not do. */
const grantedNames = nameList
  .refine((names) => names.length > 0, { error: "is blank: name what to grant, or leave it out to grant all" })
  .optional();

/** The member that a name, or the start of a fingerprint, stands for. An error names only those that `viewer` may list. */
export function findMember(roster: Roster, typed: string, viewer: Fingerprint): Member {
  const wanted = foldName(typed);
  const members = roster.members();
  const named = members.filter(({ name }) => name === wanted);
  const byKey = members.filter(
    ({ fingerprint }) => wanted.length >= LIMITS.idPrefixChars && fingerprint.startsWith(wanted),
  );
  const [match, other] =
    [named.filter((member) => member.admitted), named, byKey].find((found) => found.length > 0) ?? [];
  if (match && !other) return match;
  const known = membersSeenBy(roster, viewer)
    .map(({ name, fingerprint }) => `${name} (${shortId(fingerprint)})`)
    .slice(0, 20)
    .join(", ");
  throw new FleetmemError(
    other ? "invalid_input" : "not_found",
    `"${typed}" names ${other ? "several nodes" : "no node"} in the roster.`,
    `Give one of: ${known}.`,
  );
}

export function requireNetwork({ caller }: Call, what: string): void {
  if (caller.local) throw new FleetmemError("invalid_input", `${what} needs the network.`, "Drop --local.");
}

/** What letting nodes in and shutting them out needs of a node, whatever it stores its roster in. */
export interface Steward extends Pick<Parts, "key" | "clock" | "random" | "hostName" | "invites"> {
  roster(): Promise<Roster>;
  /** Signs a grant or revocation into the roster. */
  enter(content: Grant | Revocation): Promise<void>;
  served(): Promise<Settings["served"]>;
}

/** A home that `store copy` has moved keeps its old database, whose roster no edge reads. */
export function refuseMovedHome({ store, home }: Parts): void {
  if (!store.db.memory) refuseRelayHome(home);
}

export function stewardOf(parts: Parts): Steward {
  refuseMovedHome(parts);
  return {
    ...parts,
    roster: async () => parts.membership.roster(),
    enter: async (content) => parts.membership.enter(content),
    served: async () => setting(parts.store, "served"),
  };
}

export async function requireAdmin(steward: Steward, what: string): Promise<Roster> {
  const { key } = steward;
  const roster = await steward.roster();
  if (roster.isAdmin(key.fingerprint) && roster.isAdmitted(key.fingerprint)) return roster;
  throw new FleetmemError(
    "forbidden",
    `Only an admin node can ${what}.`,
    `Run it on an admin, such as the founder, ${roster.nameOf(roster.fleet)}.`,
  );
}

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
  output: () => z.object({ token: z.string(), address: z.string(), expiresAt: z.string() }),
  run: ({ parts }, input): Promise<Invited> => issueInvite(stewardOf(parts), input),
});

type Invited = Record<"token" | "address" | "expiresAt", string>;

/** What a rejoining invite offers by itself, should a replica of release 1 redeem it. */
const NO_ACCESS: Access = { workspaces: [], write: false, agents: [], admin: false };

export async function issueInvite(steward: Steward, input: z.output<typeof invite.input>): Promise<Invited> {
  const { key, clock } = steward;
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
  const roster = await requireAdmin(steward, "invite");
  if (!roster.mayGrant(key.fingerprint, access)) {
    throw new FleetmemError(
      "forbidden",
      "An admin cannot grant more than its own grant allows.",
      "Narrow the invite with --workspace, --agents or --read-only.",
    );
  }
  const served =
    input.address === undefined ? await steward.served() : { address: parseAddress(input.address).url, pinned: false };
  if (!served) {
    throw new FleetmemError(
      "invalid_input",
      "This node has never listened for peers, so the invite has no address.",
      "Start `fleetmem serve --listen 0.0.0.0:7441` first, or pass --address.",
    );
  }
  // The founder needs no grant, but others should know it by name.
  if (roster.fleet === key.fingerprint && roster.chainOf(key.fingerprint).length === 0) {
    await steward.enter({ ...FULL_ACCESS, node: key.fingerprint, name: steward.hostName });
  }
  const secret = newSecret(steward.random);
  const expiresAt = clock.now() + (input.expires ?? LIMITS.inviteLifeMs);
  await steward.invites.save(hashSecret(secret), { ...access, uses, ephemeral, rejoin }, expiresAt);
  const token = encodeInvite({ ...served, fingerprint: key.fingerprint, secret, expiresAt });
  return { token, address: served.address, expiresAt: isoTime(expiresAt) };
}

function workspacesOn({ frames }: Parts, local: 0 | 1): Workspace[] {
  return frames.logs().flatMap((row) => (row.local === local && !isSystemLog(row.workspace) ? row.workspace : []));
}

/** An invite's answer has only a part of the roster. The first exchange brings the rest, which may change what is shared. */
async function firstSync(parts: Parts, wereShared: readonly Workspace[]): Promise<SyncReport> {
  const { membership, replication } = parts;
  const first = await replication.syncAll();
  const hasDropped = dropLinks(parts, (peer) => membership.roster().isRevoked(peer));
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
  async run(call, input) {
    const { parts } = call;
    requireNetwork(call, "Joining");
    refuseMovedHome(parts);
    const invitation = decodeInvite(input.token);
    const wereShared = workspacesOn(parts, 0);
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
    const local = workspacesOn(parts, 1);
    const granted = roster.accessOf(self).flatMap((access) => access.workspaces ?? []);
    const workspaces = [...new Set([...workspacesOn(parts, 0), ...granted])]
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

export const members = operation({
  summary: "List the fleet's nodes and what each may do",
  access: "admin",
  input: z.strictObject({}),
  output: () =>
    z.object({
      results: z.array(
        z.object({
          fingerprint: z.string(),
          name: z.string(),
          admitted: z.boolean(),
          access: z.array(rosterSchemas.value.access),
          ephemeral: z.boolean().optional(),
          revokedInPartBy: z
            .array(z.string())
            .optional()
            .describe("Admins that revoked it, though it stays by a grant beyond theirs"),
        }),
      ),
    }),
  run: ({ parts }): Promise<{ results: MemberReport[] }> => listMembers(stewardOf(parts)),
});

export interface MemberReport {
  fingerprint: string;
  name: string;
  admitted: boolean;
  access: Access[];
  ephemeral?: boolean | undefined;
  revokedInPartBy?: string[] | undefined;
}

export async function listMembers(steward: Steward): Promise<{ results: MemberReport[] }> {
  const roster = await steward.roster();
  const seen = membersSeenBy(roster, steward.key.fingerprint);
  const names = new Map(seen.map(({ fingerprint, name }) => [fingerprint, name]));
  const results = seen.map(({ access, ...member }) => {
    const rulings = member.admitted ? roster.rulingsOn(member.fingerprint) : [];
    const revokers = [...new Set(rulings.flatMap(({ signer }) => names.get(signer) ?? []))];
    return {
      ...member,
      access: access.map(({ workspaces, write, agents, admin }) => ({ workspaces, write, agents, admin })),
      ...(roster.isEphemeral(member.fingerprint) && { ephemeral: true }),
      ...(revokers.length > 0 && { revokedInPartBy: revokers }),
    };
  });
  return { results };
}
