import * as z from "zod";
import type { Random } from "../clock.js";
import { composeParcel } from "../log/compose.js";
import type { Parcel } from "../log/frame.js";
import { ACTION, KIND } from "../log/header.js";
import { nextTime } from "../log/hybrid-time.js";
import { randomRecordId } from "../log/ids.js";
import type { NodeKey } from "../log/keys.js";
import type { Agent, Fingerprint, Workspace } from "../names.js";

/** Built on first use: a node without a fleet never needs them. */
export const rosterSchemas = z.util.cached(() => {
  const fingerprint = z.string().regex(/^[0-9a-f]{64}$/) as unknown as z.ZodType<Fingerprint>;

  /** What a key may do. Null stands for all, present and future. */
  const access = z.object({
    workspaces: z.array(z.string()).nullable(),
    write: z.boolean(),
    agents: z.array(z.string()).nullable(),
    admin: z.boolean(),
  });
  // Release 1 ignores the optional fields, so a malformed one must not void the entry here.
  const terms = access.extend({ ephemeral: z.boolean().optional().catch(undefined) });
  const grant = terms.extend({ node: fingerprint, name: z.string() });
  /** `keep` lists the nodes that `node` had let in and that may stay. */
  const revocation = z.object({ node: fingerprint, keep: z.array(fingerprint) });
  /** What an invite offers. It is never signed or sent. */
  const invite = terms.extend({
    /** How many more nodes may use it. Default: 1. */
    uses: z.int().optional(),
    /** It gives a node of the roster what that node had, and nothing to any other. */
    rejoin: z.boolean().optional(),
  });

  /** Who must agree on a claim. docs/protocol.md says how one set follows another. */
  const voters = z.object({
    id: z.string(),
    number: z.int().min(1),
    nodes: z.array(fingerprint).min(1),
    /** An admin named them. Otherwise they follow the founder's quorum. */
    isChosen: z.boolean(),
    /** The set before it never voted, so there was nothing to hand over. */
    isEmpty: z.boolean(),
    isForced: z.boolean(),
  });

  return { access, terms, grant, revocation, invite, voters };
});

export type Access = z.infer<typeof rosterSchemas.value.access>;
export type Terms = z.infer<typeof rosterSchemas.value.terms>;
export type Grant = z.infer<typeof rosterSchemas.value.grant>;
export type Revocation = z.infer<typeof rosterSchemas.value.revocation>;
export type VoterSet = z.infer<typeof rosterSchemas.value.voters>;
export type RosterContent = Grant | Revocation | VoterSet;
export type InviteTerms = z.infer<typeof rosterSchemas.value.invite>;

export const FULL_ACCESS: Access = { workspaces: null, write: true, agents: null, admin: true };

export function lists(names: readonly string[] | null, name: string): boolean {
  return names === null || names.includes(name);
}

function listsAll(outer: readonly string[] | null, inner: readonly string[] | null): boolean {
  return outer === null || (inner?.every((name) => outer.includes(name)) ?? false);
}

/** True if `outer` allows everything that `inner` does. */
export function includesAccess(outer: Access, inner: Access): boolean {
  return (
    listsAll(outer.workspaces, inner.workspaces) &&
    (!inner.write || (outer.write && listsAll(outer.agents, inner.agents))) &&
    (!inner.admin || outer.admin)
  );
}

/** True if an admin with these grants may give `access`, and take it away. */
export function isWithinAdmin(own: readonly Access[], access: Access): boolean {
  return own.some((grant) => grant.admin && includesAccess(grant, access));
}

/** `agent` is undefined for any agent. */
export function allowsWrite(grants: readonly Access[], workspace: Workspace, agent: Agent | undefined): boolean {
  return grants.some(
    ({ write, workspaces, agents }) =>
      write && lists(workspaces, workspace) && (agent === undefined || lists(agents, agent)),
  );
}

/** The fields of a grant or an invite that pass into a new grant. */
export function termsOf({ workspaces, write, agents, admin, ephemeral }: Terms): Terms {
  return { workspaces, write, agents, admin, ...(ephemeral && { ephemeral }) };
}

/** Each fleet's roster is a log of its own, so a grant can never be replayed into another fleet. */
export function rosterLogOf(fleet: Fingerprint): Workspace {
  return `~roster/${fleet}` as Workspace;
}

export interface Signatory {
  key: NodeKey;
  fleet: Fingerprint;
  random: Random;
  nowMs: number;
  /** A hybrid time that the entry must follow: `Roster.timeBefore`. */
  after?: number;
}

export function composeRosterEntry(signatory: Signatory, content: RosterContent): Parcel {
  const { key, fleet, random, nowMs, after = 0 } = signatory;
  const kind = "nodes" in content ? KIND.voters : "keep" in content ? KIND.revocation : KIND.grant;
  const stamp = { workspace: rosterLogOf(fleet), agent: "fleetmem" as Agent, session: "roster", keyHash: "" };
  const draft = { record: randomRecordId(random), kind, action: ACTION.put, parents: [], content };
  return composeParcel(key, random, { ...stamp, time: Math.max(nextTime(0, nowMs), after + 1) }, [draft]);
}
