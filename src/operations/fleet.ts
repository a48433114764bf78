import * as z from "zod";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { type Access, FULL_ACCESS, type Grant, type Revocation, rosterSchemas } from "../fleet/grant.js";
import { decodeInvite, encodeInvite, hashSecret, newSecret } from "../fleet/invite.js";
import type { Member, Roster } from "../fleet/roster.js";
import { ensureNodePolicy } from "../guard/policies.js";
import { LIMITS } from "../limits.js";
import { agentName, type Fingerprint, foldName, isSystemLog, nodeName, shortId, workspaceName } from "../names.js";
import { type Settings, setting } from "../store/settings.js";
import { parseAddress } from "../sync/address.js";
import { joinFleet } from "../sync/join.js";
import type { Call } from "./call.js";
import * as fields from "./fields.js";
import { policySchema } from "./guard-shapes.js";
import { operation } from "./operation.js";
import type { Parts } from "./parts.js";

const nameList = fields.names(LIMITS.namesInGrant, LIMITS.nameChars);
/** Leaving it out grants all, which an empty list or an unset shell variable must not do. */
const grantedNames = nameList
  .refine((names) => names.length > 0, { error: "is blank: name what to grant, or leave it out to grant all" })
  .optional();

/** The member that a name, or the start of a fingerprint, stands for. */
export function findMember(roster: Roster, typed: string): Member {
  const wanted = foldName(typed);
  const members = roster.members();
  const named = members.filter(({ name }) => name === wanted);
  const byKey = members.filter(
    ({ fingerprint }) => wanted.length >= LIMITS.idPrefixChars && fingerprint.startsWith(wanted),
  );
  const [match, other] =
    [named.filter((member) => member.admitted), named, byKey].find((found) => found.length > 0) ?? [];
  if (match && !other) return match;
  const known = members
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

function stewardOf(parts: Parts): Steward {
  return {
    ...parts,
    roster: async () => parts.membership.roster(),
    enter: async (content) => parts.membership.enter(content),
    served: async () => setting(parts.store, "served"),
  };
}

async function requireAdmin(steward: Steward, what: string): Promise<Roster> {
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
  summary: "Make a one-time token with which another node joins the fleet",
  access: "admin",
  input: z.strictObject({
    workspaces: grantedNames.describe("Default: all"),
    agents: grantedNames.describe("The agents that it may write as; default: any"),
    readOnly: fields.flag.optional(),
    admin: fields.flag.optional(),
    address: z.string().optional().describe("Where it should dial this node; default: the address last served"),
    expires: fields.duration.optional().describe("Default: 1d"),
  }),
  output: () => z.object({ token: z.string(), address: z.string(), expiresAt: z.string() }),
  run: ({ parts }, input): Promise<Invited> => issueInvite(stewardOf(parts), input),
});

type Invited = Record<"token" | "address" | "expiresAt", string>;

export async function issueInvite(steward: Steward, input: z.output<typeof invite.input>): Promise<Invited> {
  const { key, clock } = steward;
  const access: Access = {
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
  await steward.invites.save(hashSecret(secret), access, expiresAt);
  const token = encodeInvite({ ...served, fingerprint: key.fingerprint, secret, expiresAt });
  return { token, address: served.address, expiresAt: isoTime(expiresAt) };
}

export const join = operation({
  summary: "Join a fleet with an invite, keeping this node's data",
  access: "admin",
  input: z.strictObject({
    token: z.string().max(LIMITS.queryChars),
    name: z.string().optional().describe("Default: this machine's host name"),
    keepLocal: nameList.optional().describe("Workspaces that must not leave this node"),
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
      policy: policySchema().describe("What a fresh read does while the fleet is out of reach"),
    }),
  async run(call, input) {
    const { parts } = call;
    requireNetwork(call, "Joining");
    const invitation = decodeInvite(input.token);
    await joinFleet(
      parts,
      invitation,
      nodeName(input.name ?? parts.hostName),
      (input.keepLocal ?? []).map(workspaceName),
    );
    const policy = ensureNodePolicy(parts.store);
    // The node has joined whatever becomes of its first exchange.
    const { pushed, pulled, failures } = await parts.replication.syncAll();
    const self = parts.key.fingerprint;
    const roster = parts.membership.roster();
    const logs = parts.frames.logs().filter(({ workspace }) => !isSystemLog(workspace));
    const local = logs.filter((row) => row.local).map((row): string => row.workspace);
    const granted = roster.accessOf(self).flatMap((access) => access.workspaces ?? []);
    const workspaces = [...new Set([...logs.map((row) => row.workspace), ...granted])]
      .filter((name) => !local.includes(name))
      .sort();
    const warnings = failures.map((failure) => failure.message);
    return {
      fingerprint: String(self),
      name: roster.nameOf(self),
      hub: String(invitation.fingerprint),
      workspaces,
      local,
      pushed,
      pulled,
      warnings,
      policy,
    };
  },
});

export const revoke = operation({
  summary: "Shut a node out of the fleet, with the nodes that it let in",
  access: "admin",
  input: z.strictObject({
    node: z.string().describe("A name, or the start of a fingerprint"),
    keep: nameList.optional().describe("Nodes that it let in and that may stay"),
  }),
  output: () => z.object({ fingerprint: z.string(), name: z.string(), cutOff: z.array(z.string()) }),
  async run({ parts, caller }, input): Promise<Revoked> {
    const revoked = await revokeMember(stewardOf(parts), input);
    if (!caller.local) await parts.replication.flush();
    return revoked;
  },
});

interface Revoked {
  fingerprint: string;
  name: string;
  cutOff: string[];
}

export async function revokeMember(steward: Steward, input: z.output<typeof revoke.input>): Promise<Revoked> {
  const roster = await requireAdmin(steward, "revoke");
  const { fingerprint, name } = findMember(roster, input.node);
  const keep: Fingerprint[] = (input.keep ?? []).map((kept) => findMember(roster, kept).fingerprint);
  const self = steward.key.fingerprint;
  if (fingerprint === self) {
    throw new FleetmemError("invalid_input", "A node cannot revoke itself.", "Run this on another admin node.");
  }
  const before = roster.members().filter((member) => member.admitted);
  // An admin that revokes the node which let it in means to stay.
  if (!roster.isRevoked(fingerprint)) await steward.enter({ node: fingerprint, keep: [...new Set([...keep, self])] });
  const after = await steward.roster();
  return {
    fingerprint: String(fingerprint),
    name,
    cutOff: before.filter((member) => !after.isAdmitted(member.fingerprint)).map((member) => member.name),
  };
}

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
        }),
      ),
    }),
  run: ({ parts }) => listMembers(parts.membership.roster()),
});

export function listMembers(roster: Roster): {
  results: { fingerprint: string; name: string; admitted: boolean; access: Access[] }[];
} {
  const results = roster.members().map(({ access, ...member }) => ({
    ...member,
    access: access.map(({ workspaces, write, agents, admin }) => ({ workspaces, write, agents, admin })),
  }));
  return { results };
}
