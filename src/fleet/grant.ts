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
  const ephemeral = z.boolean().optional().catch(undefined);
  const grant = access.extend({ node: fingerprint, name: z.string(), ephemeral });
  /** `keep` lists the nodes that `node` had let in and that may stay. */
  const revocation = z.object({ node: fingerprint, keep: z.array(fingerprint) });

  return { access, grant, revocation };
});

export type Access = z.infer<typeof rosterSchemas.value.access>;
export type Grant = z.infer<typeof rosterSchemas.value.grant>;
export type Revocation = z.infer<typeof rosterSchemas.value.revocation>;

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

/** Each fleet's roster is a log of its own, so a grant can never be replayed into another fleet. */
export function rosterLogOf(fleet: Fingerprint): Workspace {
  return `~roster/${fleet}` as Workspace;
}

export interface Signatory {
  key: NodeKey;
  fleet: Fingerprint;
  random: Random;
  nowMs: number;
}

export function composeRosterEntry({ key, fleet, random, nowMs }: Signatory, content: Grant | Revocation): Parcel {
  const kind = "keep" in content ? KIND.revocation : KIND.grant;
  const stamp = { workspace: rosterLogOf(fleet), agent: "fleetmem" as Agent, session: "roster", keyHash: "" };
  const draft = { record: randomRecordId(random), kind, action: ACTION.put, parents: [], content };
  return composeParcel(key, random, { ...stamp, time: nextTime(0, nowMs) }, [draft]);
}
