import { decodeBody } from "../log/body.js";
import type { Parcel } from "../log/frame.js";
import { ACTION, type Change, isWellFormed, KIND } from "../log/header.js";
import { type Agent, type Fingerprint, type FrameId, isSystemLog, shortId, type Workspace } from "../names.js";
import {
  type Access,
  allowsWrite,
  composeRosterEntry,
  FULL_ACCESS,
  type Grant,
  isWithinAdmin,
  lists,
  type Revocation,
  rosterLogOf,
  rosterSchemas,
  type Signatory,
  type VoterSet,
} from "./grant.js";
import {
  addTo,
  applyRevocations,
  type RosterState,
  revocationsCancelling,
  type Signed,
  type ValidRevocation,
} from "./revocations.js";

/** Every release must read a roster frame alike, so only release 1's changes count: kinds 1 to 7, and appends to kind 2. */
function isKnownToAll({ kind, action }: Change): boolean {
  return action === ACTION.append ? kind === 2 : kind >= 1 && kind <= KIND.revocation;
}

export interface Member {
  fingerprint: Fingerprint;
  name: string;
  access: readonly Access[];
  admitted: boolean;
}

/** One frame of the roster, and the grants that this release can read in it. */
interface Entry {
  parcel: Parcel;
  grants: Signed<Grant>[];
}

/** The voters in force, and the roster's entry that names them. Until there is one, the founder votes alone. */
export interface Voters extends VoterSet {
  entry: Parcel | undefined;
}

/** Two sets have one number only if one was forced. */
function isLater(a: Voters, b: Voters): boolean {
  const nameOf = ({ id, entry }: Voters): string => `${id}${entry?.frame.id}`;
  return (a.number - b.number || Number(a.isForced) - Number(b.isForced) || Number(nameOf(a) > nameOf(b))) > 0;
}

/** No entry is dated after a time beyond this, which only a forgery has, so dates stay exact integers. */
const LATEST_TIME = 2 ** 52;

/** Who belongs to a fleet and what each may do: a pure function of the set of roster frames, in any order. */
export class Roster {
  readonly log: Workspace;
  private readonly entries = new Map<FrameId, Entry>();
  /** The founder's own grant, which no frame holds. */
  private readonly root: Signed<Grant>;
  /** Every grant that lies within one of its signer's, by the node that holds it. Revocation takes none away. */
  private readonly issued = new Map<Fingerprint, Signed<Grant>[]>();
  /** The others, by their signer. */
  private readonly waiting = new Map<Fingerprint, Signed<Grant>[]>();
  private readonly revocations: Signed<Revocation>[] = [];
  private readonly voterSets: (Voters & { entry: Parcel })[] = [];
  private cached: RosterState | undefined;

  /** `fleet` is the founder's fingerprint. The founder needs no grant. */
  constructor(readonly fleet: Fingerprint) {
    this.log = rosterLogOf(fleet);
    this.root = { ...FULL_ACCESS, node: fleet, name: shortId(fleet), signer: fleet, time: -1 };
    this.issued.set(fleet, [this.root]);
  }

  /** Takes in a roster frame that `covers` has passed. What this release cannot read has no effect. */
  add(parcel: Parcel): void {
    const { id, header, signer } = parcel.frame;
    if (this.entries.has(id)) return;
    const grants: Signed<Grant>[] = [];
    this.entries.set(id, { parcel, grants });
    if (!isWellFormed(header)) return;
    if (header.changes.length === 1 && header.changes[0]?.kind === KIND.voters) this.addVoters(parcel);
    if (!header.changes.every(isKnownToAll)) return;
    this.cached = undefined;
    for (const [index, { kind }] of header.changes.entries()) {
      const body = parcel.bodies[index];
      const content = body && decodeBody(body);
      const grant = kind === KIND.grant && rosterSchemas.value.grant.safeParse(content).data;
      const revocation = kind === KIND.revocation && rosterSchemas.value.revocation.safeParse(content).data;
      if (grant) grants.push({ ...grant, signer, time: header.time });
      if (revocation) this.revocations.push({ ...revocation, signer, time: header.time });
    }
    this.issue(grants);
  }

  /** A roster to try frames on before they are stored. */
  copy(): Roster {
    const copy = new Roster(this.fleet);
    for (const [id, entry] of this.entries) {
      copy.entries.set(id, entry);
      copy.issue(entry.grants);
    }
    for (const revocation of this.revocations) copy.revocations.push(revocation);
    for (const set of this.voterSets) copy.voterSets.push(set);
    return copy;
  }

  /** Only an admin of everything names voters. */
  voters(): Voters {
    const { fleet } = this;
    const id = fleet.slice(0, 32);
    const first = { id, number: 0, nodes: [fleet], isChosen: false, isEmpty: true, isForced: false, entry: undefined };
    return this.voterSets
      .filter(({ entry }) => isWithinAdmin(this.grantsTo(entry.frame.signer), FULL_ACCESS))
      .reduce<Voters>((latest, set) => (isLater(set, latest) ? set : latest), first);
  }

  /** The roster as it would be if `signer` signed this now. */
  after(signer: Fingerprint, revocation: Revocation): Roster {
    const copy = this.copy();
    copy.revocations.push({ ...revocation, signer, time: Infinity });
    return copy;
  }

  /** Signs a new grant or revocation for this roster. The caller stores it. */
  compose(signer: Pick<Signatory, "key" | "random" | "nowMs">, content: Grant | Revocation): Parcel {
    const after = this.timeBefore(signer.key.fingerprint, content);
    return composeRosterEntry({ ...signer, fleet: this.fleet, after }, content);
  }

  /** The time after which a new entry must be dated, so that it follows what it rests on even if clocks differ. */
  private timeBefore(signer: Fingerprint, content: Grant | Revocation): number {
    const { node } = content;
    const earlier = [
      ...this.grantsTo(node),
      ...("keep" in content ? this.grantsTo(signer) : []),
      ...this.revocations.filter((revocation) => revocation.node === node || revocation.signer === node),
    ];
    return earlier.reduce((latest, { time }) => (time < LATEST_TIME ? Math.max(latest, time) : latest), 0);
  }

  /** A frame is valid if any grant ever issued to its signer covers it. Revocation does not rewrite history. */
  covers({ workspace, signer, header }: Parcel["frame"]): boolean {
    if (isSystemLog(workspace)) return workspace === this.log && this.grantsTo(signer).some((grant) => grant.admin);
    return allowsWrite(this.grantsTo(signer), workspace, header?.agent);
  }

  /** `agent` is undefined for a frame whose header this release cannot read. */
  mayWrite(node: Fingerprint, workspace: Workspace, agent: Agent | undefined): boolean {
    return allowsWrite(this.accessOf(node), workspace, agent);
  }

  mayRead(node: Fingerprint, workspace: Workspace): boolean {
    if (isSystemLog(workspace)) return workspace === this.log;
    return this.accessOf(node).some((access) => lists(access.workspaces, workspace));
  }

  /** The workspaces that the node may read. Undefined for all, present and future. */
  workspacesOf(node: Fingerprint): Workspace[] | undefined {
    const listed = this.accessOf(node).map((access) => access.workspaces);
    return listed.includes(null) ? undefined : ([...new Set(listed.flat())] as Workspace[]);
  }

  isAdmin(node: Fingerprint): boolean {
    return this.accessOf(node).some((access) => access.admin);
  }

  /** An admin passes on no more than it has. */
  mayGrant(node: Fingerprint, access: Access): boolean {
    return isWithinAdmin(this.accessOf(node), access);
  }

  /** Whether the node may connect. */
  isAdmitted(node: Fingerprint): boolean {
    return this.state().live.has(node);
  }

  /** Revocations of the node itself have cancelled all its grants. */
  isRevoked(node: Fingerprint): boolean {
    const grants = this.grantsTo(node);
    return grants.length > 0 && grants.every((grant) => this.isCancelled(node, grant));
  }

  /** Whether a revocation of the node cancels a grant of this access, old or new. */
  isCancelled(node: Fingerprint, access: Access): boolean {
    return revocationsCancelling(this.state().valid, node, access).length > 0;
  }

  /** The revocations of the node that count. */
  revocationsOf(node: Fingerprint): readonly ValidRevocation[] {
    return this.state().valid.get(node) ?? [];
  }

  /** Known, and revoked or let in by a node that was. */
  isCutOff(node: Fingerprint): boolean {
    return this.issued.has(node) && !this.isAdmitted(node);
  }

  /** A short-lived machine, which nobody waits for once it is silent. One ordinary grant makes a node lasting. */
  isEphemeral(node: Fingerprint): boolean {
    return this.issued.get(node)?.every((grant) => grant.ephemeral) ?? false;
  }

  /** The grants that are in force. A node that is cut off keeps all that it had, so that it can work on its own copy. */
  accessOf(node: Fingerprint): readonly Signed<Grant>[] {
    return node === this.fleet ? [this.root] : (this.state().live.get(node) ?? this.grantsTo(node));
  }

  /** Every grant that the node has ever held. */
  grantsTo(node: Fingerprint): readonly Signed<Grant>[] {
    return this.issued.get(node) ?? [];
  }

  /** The name in its latest grant, else the start of its fingerprint. A narrow admin cannot rename a wider node. */
  nameOf(node: Fingerprint): string {
    const grants = this.grantsTo(node);
    if (grants.length <= 1) return grants[0]?.name ?? shortId(node);
    const fromAbove = grants.filter(({ signer }) => grants.every((held) => isWithinAdmin(this.grantsTo(signer), held)));
    const naming = fromAbove.length > 0 ? fromAbove : grants;
    return naming.reduce((a, b) => (b.time > a.time || (b.time === a.time && b.name < a.name) ? b : a)).name;
  }

  members(): Member[] {
    return [...this.issued.keys()].map((fingerprint) => ({
      fingerprint,
      name: this.nameOf(fingerprint),
      access: this.accessOf(fingerprint),
      admitted: this.isAdmitted(fingerprint),
    }));
  }

  /** The grants that lead from the founder to these nodes, each after those that it rests on. */
  chainOf(...nodes: Fingerprint[]): Parcel[] {
    const wanted = new Set(nodes);
    for (const node of wanted) for (const { signer } of this.grantsTo(node)) wanted.add(signer);
    return this.parcelsWith(({ grants }) => grants.some((grant) => wanted.has(grant.node)));
  }

  /** What `self` saves against the loss of its database: all but the grants of other ephemeral nodes, which sync brings back. */
  lastingParcels(self: Fingerprint): Parcel[] {
    const isPassing = ({ node, admin }: Grant): boolean => node !== self && !admin && this.isEphemeral(node);
    return this.parcelsWith(({ parcel, grants }) => parcel.bodies.length !== 1 || !grants.some(isPassing));
  }

  private addVoters(entry: Parcel): void {
    const [body] = entry.bodies;
    const set = body && rosterSchemas.value.voters.safeParse(decodeBody(body)).data;
    if (set) this.voterSets.push({ ...set, nodes: [...new Set(set.nodes)], entry });
  }

  private parcelsWith(isWanted: (entry: Entry) => boolean): Parcel[] {
    return [...this.entries.values()].filter(isWanted).map(({ parcel }) => parcel);
  }

  /** Grows outwards from the founder: an admin's new grant may bear out those that waited for it. */
  private issue(grants: readonly Signed<Grant>[]): void {
    const queue = [...grants];
    for (const grant of queue) {
      if (!isWithinAdmin(this.grantsTo(grant.signer), grant)) {
        addTo(this.waiting, grant.signer, grant);
        continue;
      }
      addTo(this.issued, grant.node, grant);
      for (const next of this.waiting.get(grant.node) ?? []) queue.push(next);
      this.waiting.delete(grant.node);
    }
  }

  private state(): RosterState {
    this.cached ??= applyRevocations(this.root, this.issued, this.revocations);
    return this.cached;
  }
}
