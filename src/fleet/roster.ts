import { decodeBody } from "../log/body.js";
import type { Parcel } from "../log/frame.js";
import { isUnderstood, KIND } from "../log/header.js";
import { type Agent, type Fingerprint, type FrameId, isSystemLog, shortId, type Workspace } from "../names.js";
import {
  type Access,
  FULL_ACCESS,
  type Grant,
  includesAccess,
  lists,
  type Revocation,
  rosterLogOf,
  rosterSchemas,
} from "./grant.js";

interface IssuedGrant extends Grant {
  issuer: Fingerprint;
  time: number;
  parcel: Parcel;
}

export interface Member {
  fingerprint: Fingerprint;
  name: string;
  access: readonly Access[];
  admitted: boolean;
}

interface Verdicts {
  /** The grants that count, by the node that holds them. */
  grants: Map<Fingerprint, IssuedGrant[]>;
  admitted: Set<Fingerprint>;
}

function addTo<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

/** Who belongs to a fleet and what each may do: a pure function of the set of roster frames, in any order. */
export class Roster {
  readonly log: Workspace;
  private readonly frames = new Set<FrameId>();
  private readonly issued: IssuedGrant[] = [];
  private readonly revocations: Revocation[] = [];
  private cached: Verdicts | undefined;

  /** `fleet` is the founder's fingerprint. The founder needs no grant. */
  constructor(readonly fleet: Fingerprint) {
    this.log = rosterLogOf(fleet);
  }

  /** Takes in a roster frame that `covers` has passed. What this release cannot read has no effect. */
  add(parcel: Parcel): void {
    const { id, header, signer } = parcel.frame;
    if (this.frames.has(id) || !isUnderstood(header)) return;
    this.frames.add(id);
    this.cached = undefined;
    for (const [index, { kind }] of header.changes.entries()) {
      const body = parcel.bodies[index];
      const content = body && decodeBody(body);
      const grant = kind === KIND.grant && rosterSchemas.value.grant.safeParse(content).data;
      const revocation = kind === KIND.revocation && rosterSchemas.value.revocation.safeParse(content).data;
      if (grant) this.issued.push({ ...grant, issuer: signer, time: header.time, parcel });
      if (revocation) this.revocations.push(revocation);
    }
  }

  /** A roster to try frames on before they are stored. */
  copy(): Roster {
    const copy = new Roster(this.fleet);
    for (const id of this.frames) copy.frames.add(id);
    for (const grant of this.issued) copy.issued.push(grant);
    for (const revocation of this.revocations) copy.revocations.push(revocation);
    return copy;
  }

  /** A frame is valid if any grant ever issued to its signer covers it. Revocation does not rewrite history. */
  covers({ workspace, signer, header }: Parcel["frame"]): boolean {
    if (isSystemLog(workspace)) return workspace === this.log && this.isAdmin(signer);
    return this.mayWrite(signer, workspace, header?.agent);
  }

  /** `agent` is undefined for a frame whose header this release cannot read. */
  mayWrite(node: Fingerprint, workspace: Workspace, agent: Agent | undefined): boolean {
    return this.accessOf(node).some(
      (access) =>
        access.write && lists(access.workspaces, workspace) && (agent === undefined || lists(access.agents, agent)),
    );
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
    return this.accessOf(node).some((own) => own.admin && includesAccess(own, access));
  }

  /** Whether the node may connect. */
  isAdmitted(node: Fingerprint): boolean {
    return this.verdicts().admitted.has(node);
  }

  isRevoked(node: Fingerprint): boolean {
    return this.revocations.some((revocation) => revocation.node === node);
  }

  /** Known, and revoked or let in by a node that was. */
  isCutOff(node: Fingerprint): boolean {
    return this.accessOf(node).length > 0 && !this.isAdmitted(node);
  }

  /** A short-lived machine, which nobody waits for once it is silent. One ordinary grant makes a node lasting. */
  isEphemeral(node: Fingerprint): boolean {
    return (
      node !== this.fleet &&
      (this.verdicts()
        .grants.get(node)
        ?.every((grant) => grant.ephemeral) ??
        false)
    );
  }

  accessOf(node: Fingerprint): readonly Access[] {
    return node === this.fleet ? [FULL_ACCESS] : (this.verdicts().grants.get(node) ?? []);
  }

  /** The name in its latest grant, else the start of its fingerprint. */
  nameOf(node: Fingerprint): string {
    const grants = this.verdicts().grants.get(node) ?? [];
    return grants.toSorted((a, b) => b.time - a.time || (a.name < b.name ? -1 : 1))[0]?.name ?? shortId(node);
  }

  members(): Member[] {
    return [...new Set([this.fleet, ...this.verdicts().grants.keys()])].map((fingerprint) => ({
      fingerprint,
      name: this.nameOf(fingerprint),
      access: this.accessOf(fingerprint),
      admitted: this.isAdmitted(fingerprint),
    }));
  }

  /** The grants that lead from the founder to these nodes, each after those that it rests on. */
  chainOf(...nodes: Fingerprint[]): Parcel[] {
    const wanted = new Set(nodes);
    for (const node of wanted) for (const { issuer } of this.verdicts().grants.get(node) ?? []) wanted.add(issuer);
    return [...new Set(this.issued.filter((grant) => wanted.has(grant.node)).map((grant) => grant.parcel))];
  }

  private verdicts(): Verdicts {
    if (!this.cached) {
      const grants = this.effectiveGrants();
      this.cached = { grants, admitted: this.admittedNodes([...grants.values()].flat()) };
    }
    return this.cached;
  }

  /** Grows outwards from the founder until no further grant lies within its issuer's own. */
  private effectiveGrants(): Map<Fingerprint, IssuedGrant[]> {
    const grants = new Map<Fingerprint, IssuedGrant[]>();
    let waiting = this.issued;
    for (let before = -1; before !== waiting.length; ) {
      before = waiting.length;
      waiting = waiting.filter((grant) => {
        const isWithin = (own: Access): boolean => own.admin && includesAccess(own, grant);
        const counts = grant.issuer === this.fleet || grants.get(grant.issuer)?.some(isWithin);
        if (counts) addTo(grants, grant.node, grant);
        return !counts;
      });
    }
    return grants;
  }

  /** A node is admitted if some line of grants reaches it on which every revoked node's revocations kept the line. */
  private admittedNodes(grants: readonly IssuedGrant[]): Set<Fingerprint> {
    const byIssuer = new Map<Fingerprint, IssuedGrant[]>();
    for (const grant of grants) addTo(byIssuer, grant.issuer, grant);
    const byNode = new Map<Fingerprint, Revocation[]>();
    for (const revocation of this.revocations) addTo(byNode, revocation.node, revocation);

    const admitted = new Set<Fingerprint>();
    const visited = new Set<string>();
    const visit = (node: Fingerprint, above: readonly Fingerprint[]): void => {
      const blocking = above.filter((revoked) => byNode.get(revoked)?.some(({ keep }) => !keep.includes(node)));
      if (byNode.has(node) && !blocking.includes(node)) blocking.push(node);
      const path = `${node}/${blocking.toSorted()}`;
      if (visited.has(path)) return;
      visited.add(path);
      if (blocking.length === 0) admitted.add(node);
      for (const grant of byIssuer.get(node) ?? []) visit(grant.node, blocking);
    };
    visit(this.fleet, []);
    return admitted;
  }
}
