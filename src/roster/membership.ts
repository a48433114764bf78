import type { Clock, Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Parcel } from "../log/frame.js";
import { EMPTY_CHAIN, nextChain } from "../log/ids.js";
import type { NodeKey } from "../log/keys.js";
import type { SqliteFrames } from "../log/sqlite-frames.js";
import { type Agent, type Author, type Chain, type Fingerprint, isSystemLog, type Workspace } from "../names.js";
import { clearSetting, type LocalCause, PERSONAL_WORKSPACES, saveSetting, setting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { allowsWrite, type Grant, type Revocation, rosterLogOf } from "./grant.js";
import { Roster } from "./roster.js";

/**
 * Why a workspace stays on this node. `outside_grant`: the fleet would refuse it. `not_shared_yet`: the fleet would
 * take it, and nobody has said whether it should. `personal`: it holds what is its owner's alone, and is never shared.
 */
export const LOCAL_REASONS = ["chosen", "outside_grant", "not_shared_yet", "personal"] as const;
export type LocalReason = (typeof LOCAL_REASONS)[number];

/** This home's place in its fleet. A node that has joined none is the founder of its own. */
export class Membership {
  private loaded: { roster: Roster; position: number; chain: Chain } | undefined;
  private readonly checked = new Map<Workspace, { basis: string; position: number; isShareable: boolean }>();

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
    const roster = this.roster();
    const parcel = roster.compose({ key: this.key, random: this.random, nowMs: this.clock.now() }, content);
    this.store.write(() => this.frames.append(roster.log, [parcel], null));
  }

  /** Refuses a write that peers would refuse. A new workspace outside the grant stays on this node. */
  authorise({ workspace, agent }: Author): void {
    const self = this.key.fingerprint;
    const head = this.frames.logOf(workspace);
    if (head?.local) return;
    if (this.fleet() === self || this.roster().mayWrite(self, workspace, agent)) {
      if (!head) this.reserve(workspace);
      return;
    }
    const roster = this.roster();
    if (roster.accessOf(self).length > 0 && !roster.mayRead(self, workspace)) {
      this.keepLocal(workspace, "grant");
      return;
    }
    const limit = roster.mayWrite(self, workspace, undefined) ? `write as "${agent}" in` : "write to";
    throw new FleetmemError(
      "forbidden",
      `This node's grant does not let it ${limit} the workspace "${workspace}".`,
      "Ask an admin for a wider invite and run `fleetmem join` with it, or write to another workspace.",
    );
  }

  /** The workspaces that stay on this node, or the others. A roster's log is neither. */
  workspaces(which: "local" | "shared"): Workspace[] {
    const local = Number(which === "local");
    return this.frames
      .logs()
      .flatMap((row) => (row.local === local && !isSystemLog(row.workspace) ? row.workspace : []));
  }

  /** Whether peers would accept every frame that the workspace holds here, after a position. */
  isShareable(workspace: Workspace, after = 0): boolean {
    const roster = this.roster();
    if (!roster.mayRead(this.key.fingerprint, workspace)) return false;
    return this.store
      .sql<{ signer: Fingerprint; agent: Agent | null }>(
        "SELECT DISTINCT lower(hex(signer)) AS signer, agent FROM frames WHERE log = ? AND position > ?",
      )
      .all(this.frames.logOf(workspace)?.log, after)
      .every(({ signer, agent }) => allowsWrite(roster.grantsTo(signer), workspace, agent ?? undefined));
  }

  /** `cause` is remembered, so that only a workspace which nobody chose to keep here is reported. */
  keepLocal(workspace: Workspace, cause: LocalCause): void {
    this.store.write(() => {
      this.frames.setLocal(workspace, true);
      if (!this.isPersonal(workspace)) saveSetting(this.store, `local/${workspace}`, cause);
    });
  }

  isPersonal(workspace: Workspace): boolean {
    return this.localCause(workspace) === "personal";
  }

  /** Such a workspace is local, as far as the fleet knows. */
  isInVault(workspace: Workspace): boolean {
    return (
      this.store.sql("SELECT 1 FROM vault_logs JOIN logs ON id = log WHERE workspace = ?").get(workspace) !== undefined
    );
  }

  personalWorkspaces(): Workspace[] {
    return this.store.values<[Workspace]>(PERSONAL_WORKSPACES).all().flat();
  }

  /** Whether another node may hold some of the workspace. */
  isInFleet(workspace: Workspace): boolean {
    const head = this.frames.logOf(workspace);
    if (!head?.position || head.local) return false;
    return this.fleet() !== this.key.fingerprint || this.roster().members().length > 1;
  }

  /** For good. A workspace that others hold is refused: it would stop syncing, and what they have is not private. */
  keepPersonal(workspace: Workspace): void {
    if (this.isPersonal(workspace)) return;
    this.store.write(() => {
      if (!this.isInFleet(workspace)) return this.keepLocal(workspace, "personal");
      throw new FleetmemError(
        "forbidden",
        `The fleet shares the workspace "${workspace}", so it cannot be personal.`,
        "Give --personal another name.",
      );
    });
  }

  share(workspace: Workspace): void {
    this.store.write(() => {
      if (this.isPersonal(workspace)) {
        throw new FleetmemError(
          "forbidden",
          `The workspace "${workspace}" is personal: it holds your prompts and preferences, and is never shared.`,
          "To share something from it, remember that in another workspace.",
        );
      }
      if (this.isInVault(workspace)) {
        throw new FleetmemError(
          "forbidden",
          `The workspace "${workspace}" syncs through a vault, and so cannot sync through the fleet too.`,
          "First leave the vault with `fleetmem vault remove`.",
        );
      }
      if (!this.isShareable(workspace)) {
        throw new FleetmemError(
          "forbidden",
          `This node's grant does not cover what "${workspace}" holds, so peers would refuse it.`,
          "Ask an admin for a wider invite, run `fleetmem join` with it, then try again.",
        );
      }
      if (this.frames.logOf(workspace)?.local !== 0) this.reserve(workspace);
      this.keepShared(workspace);
    });
  }

  /** Undoes `keepLocal`, for a workspace that the fleet is known to take. */
  keepShared(workspace: Workspace): void {
    this.store.write(() => {
      this.frames.setLocal(workspace, false);
      clearSetting(this.store, `local/${workspace}`);
      // To this process's links and waiting peers, the whole log is news.
      this.frames.onAppend(workspace);
    });
  }

  /** Undefined where the cause is not on record, as for a workspace that release 1 made local. */
  localCause(workspace: Workspace): LocalCause | undefined {
    // No grant binds a founder.
    return setting(this.store, `local/${workspace}`) ?? (this.fleet() === this.key.fingerprint ? "chosen" : undefined);
  }

  /** Null for a workspace that is shared. */
  whyLocal(workspace: Workspace): LocalReason | null {
    const head = this.frames.logOf(workspace);
    if (!head?.local) return null;
    const cause = this.localCause(workspace);
    if (cause === "chosen" || cause === "personal") return cause;
    // Every write asks, so only the frames since the last answer are checked, until the roster changes.
    this.roster();
    const basis = `${this.loaded?.chain}/${head.logId}`;
    const last = this.checked.get(workspace);
    const known = last?.basis === basis ? last : { position: 0, isShareable: true };
    const isShareable = known.isShareable && this.isShareable(workspace, known.position);
    this.checked.set(workspace, { basis, position: head.position, isShareable });
    return isShareable ? "not_shared_yet" : "outside_grant";
  }

  /** Takes a fleet's roster in place of this node's own. Workspaces that the fleet would refuse become local. */
  adopt(fleet: Fingerprint, grants: readonly Parcel[], from: Fingerprint | null, chosen: readonly Workspace[]): void {
    this.store.write(() => {
      for (const { workspace, local } of this.frames.logs()) {
        // A founder's local workspaces were all chosen, which could not be told once it has joined.
        if (local && !isSystemLog(workspace) && this.localCause(workspace) === "chosen")
          this.keepLocal(workspace, "chosen");
        if (isSystemLog(workspace)) this.frames.setLocal(workspace, workspace !== rosterLogOf(fleet));
      }
      saveSetting(this.store, "fleet", fleet);
      this.frames.append(rosterLogOf(fleet), grants, from);
      for (const workspace of chosen) this.keepLocal(workspace, "chosen");
      this.keepRefusedLocal();
    });
  }

  /** Makes local each workspace that the fleet would refuse, as the roster stands. */
  keepRefusedLocal(): void {
    this.store.write(() => {
      for (const workspace of this.workspaces("shared")) {
        if (!this.isShareable(workspace)) this.keepLocal(workspace, "grant");
      }
    });
  }

  /** After a revocation has taken away one of this node's grants: what only that one covered stays here, and says so. */
  keepUngrantedLocal(): void {
    const roster = this.roster();
    const self = this.key.fingerprint;
    const isNarrowed = roster.accessOf(self).length < roster.grantsTo(self).length;
    for (const workspace of isNarrowed ? this.workspaces("shared") : []) {
      if (!roster.mayRead(self, workspace)) this.keepLocal(workspace, "grant");
    }
  }

  /** Refuses one shared workspace too many. Near the limit its log is made at once, so that a batch counts its own. */
  private reserve(workspace: Workspace): void {
    const number = (query: string): number => this.store.values<[number]>(query).get()?.[0] ?? 0;
    if (number("SELECT max(id) FROM logs") + LIMITS.frameChanges < LIMITS.workspaces) return;
    if (number("SELECT count(*) FROM logs WHERE local = 0 AND workspace NOT GLOB '~*'") >= LIMITS.workspaces) {
      throw new FleetmemError(
        "too_large",
        `This node shares ${LIMITS.workspaces} workspaces, which is the limit, so it cannot add "${workspace}".`,
        "Use an existing workspace and tell its memories apart by subject, or first keep the new one on this node with `fleetmem workspace set NAME --local`.",
      );
    }
    this.store.write(() => this.frames.ensureLog(workspace));
  }
}
