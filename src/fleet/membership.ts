import type { Clock, Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import type { Parcel } from "../log/frame.js";
import { EMPTY_CHAIN, nextChain } from "../log/ids.js";
import type { NodeKey } from "../log/keys.js";
import type { SqliteFrames } from "../log/sqlite-frames.js";
import { type Agent, type Author, type Chain, type Fingerprint, isSystemLog, type Workspace } from "../names.js";
import { saveSetting, setting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { composeRosterEntry, type Grant, type Revocation, rosterLogOf } from "./grant.js";
import { Roster } from "./roster.js";

/** This home's place in its fleet. A node that has joined none is the founder of its own. */
export class Membership {
  private loaded: { roster: Roster; position: number; chain: Chain } | undefined;

  constructor(
    private readonly store: Store,
    private readonly frames: SqliteFrames,
    private readonly key: NodeKey,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  fleet(): Fingerprint {
    return setting(this.store, "fleet") ?? this.key.fingerprint;
  }

  /** As the log has it now. Only frames that are new since the last call are read. */
  roster(): Roster {
    const fleet = this.fleet();
    const head = this.frames.logOf(rosterLogOf(fleet));
    const { loaded } = this;
    if (loaded?.roster.fleet === fleet && loaded.chain === (head?.chain ?? EMPTY_CHAIN)) return loaded.roster;

    const from =
      loaded?.roster.fleet === fleet ? loaded : { roster: new Roster(fleet), position: 0, chain: EMPTY_CHAIN };
    const added = head ? this.frames.after(head.log, from.position, head.position - from.position) : [];
    const chain = added.reduce((previous, { frame }) => nextChain(previous, frame.id), from.chain);
    // What was loaded may have been rolled back since.
    if (from === loaded && chain !== (head?.chain ?? EMPTY_CHAIN)) {
      this.loaded = undefined;
      return this.roster();
    }
    for (const parcel of added) from.roster.add(parcel);
    this.loaded = { roster: from.roster, position: head?.position ?? 0, chain };
    return from.roster;
  }

  /** Signs a grant or revocation into the roster. */
  enter(content: Grant | Revocation): void {
    const fleet = this.fleet();
    const parcel = composeRosterEntry({ key: this.key, fleet, random: this.random, nowMs: this.clock.now() }, content);
    this.store.write(() => this.frames.append(rosterLogOf(fleet), [parcel], null));
  }

  /** Refuses a write that peers would refuse. A new workspace outside the grant stays on this node. */
  authorise({ workspace, agent }: Author): void {
    const self = this.key.fingerprint;
    if (this.fleet() === self) return;
    const roster = this.roster();
    if (roster.mayWrite(self, workspace, agent) || this.frames.logOf(workspace)?.local) return;
    if (roster.accessOf(self).length > 0 && !roster.mayRead(self, workspace)) {
      this.frames.setLocal(workspace, true);
      return;
    }
    const limit = roster.mayWrite(self, workspace, undefined) ? `write as "${agent}" in` : "write to";
    throw new FleetmemError(
      "forbidden",
      `This node's grant does not let it ${limit} the workspace "${workspace}".`,
      "Ask an admin for a wider invite and run `fleetmem join` with it, or write to another workspace.",
    );
  }

  /** Whether peers would accept every frame that the workspace holds here. */
  isShareable(workspace: Workspace): boolean {
    const roster = this.roster();
    const writers = this.store
      .sql<{ signer: Fingerprint; agent: Agent | null }>(
        "SELECT DISTINCT lower(hex(signer)) AS signer, agent FROM frames WHERE log = ?",
      )
      .all(this.frames.logOf(workspace)?.log);
    return (
      roster.mayRead(this.key.fingerprint, workspace) &&
      writers.every(({ signer, agent }) => roster.mayWrite(signer, workspace, agent ?? undefined))
    );
  }

  /** Takes a fleet's roster in place of this node's own. Workspaces that the fleet would refuse become local. */
  adopt(fleet: Fingerprint, grants: readonly Parcel[], from: Fingerprint, keepLocal: readonly Workspace[]): void {
    this.store.write(() => {
      saveSetting(this.store, "fleet", fleet);
      this.frames.append(rosterLogOf(fleet), grants, from);
      for (const workspace of keepLocal) this.frames.setLocal(workspace, true);
      for (const { workspace } of this.frames.logs()) {
        const stays = isSystemLog(workspace) ? workspace !== rosterLogOf(fleet) : !this.isShareable(workspace);
        if (stays) this.frames.setLocal(workspace, true);
      }
    });
  }
}
