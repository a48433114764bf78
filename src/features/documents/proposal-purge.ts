import type { Draft } from "../../log/compose.js";
import type { Frame } from "../../log/frame.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId } from "../../log/ids.js";
import type { Agent, Author, Fingerprint, FrameId, RecordId, Workspace } from "../../names.js";
import { isPurged, latestFirst, supersedes } from "../../records/fold.js";
import type { Content, VersionHeader } from "../../records/model.js";
import type { Roster } from "../../roster/roster.js";
import { DOCUMENT, documentVersion, PROPOSAL } from "./kinds.js";

// A proposal holds a whole text for its document, so the document's purge must reach it. Only its body says which
// document that is, so the fold cannot. Instead, a node that holds both signs a purge of the proposal. Every release
// honours that, and no node is left asking for the body.

export interface SignedVersion extends VersionHeader {
  signer: Fingerprint;
}

/** A put of a proposal. */
export interface Proposed extends Pick<SignedVersion, "time" | "signer"> {
  content: Content<typeof PROPOSAL>;
}

export function documentIdOf(workspace: Workspace, { content }: Pick<Proposed, "content">): RecordId {
  return derivedRecordId(DOCUMENT, workspace, content.path);
}

/** Whether the proposal's base is what its node showed with all of its own versions, and others' up to some time. */
function wasOnceShown({ content, signer, time }: Proposed, versions: readonly SignedVersion[]): boolean {
  const heads = new Map<FrameId, SignedVersion>();
  const named = new Set<FrameId>();
  const add = (version: SignedVersion): void => {
    if (!named.has(version.id)) heads.set(version.id, version);
    for (const parent of supersedes(version.action) ? version.parents : []) {
      named.add(parent);
      heads.delete(parent);
    }
  };
  const isBase = (): boolean => documentVersion({ heads: [...heads.values()] }) === content.base;
  const isOwn = (version: SignedVersion): boolean => version.signer === signer && version.time < time;
  versions.filter(isOwn).forEach(add);
  if (isBase()) return true;
  for (const version of versions.toSorted(latestFirst).reverse()) {
    if (isOwn(version)) continue;
    add(version);
    if (isBase()) return true;
  }
  return false;
}

/** True if the proposal was made for a text that a purge has erased. `history` is every version of its document. */
export function isForPurgedText(proposal: Proposed, history: readonly SignedVersion[]): boolean {
  const purges = history.filter(({ action }) => action === ACTION.purge);
  if (purges.length === 0) return false;
  const seen = proposal.content.purges;
  if (seen) return purges.some(({ id }) => !seen.includes(id));

  // Release 1 and imports name no purges, so the base must tell. Logs are read in order: what it names is here.
  const isErased = (version: SignedVersion): boolean =>
    isPurged(
      DOCUMENT,
      version,
      purges.filter((purge) => purge !== version),
    );
  const base = history.find(({ id }) => id === proposal.content.base);
  if (base) return isErased(base);
  const written = history.filter(({ action }) => action !== ACTION.purge);
  if (written.every(isErased) || wasOnceShown(proposal, written.filter(isErased))) return true;
  return purges.some(({ time }) => proposal.time < time) && !wasOnceShown(proposal, history);
}

export const PURGER = { agent: "fleetmem" as Agent, session: "purge" };

/** As whom a node signs such a purge. Undefined if its grant lets it write nothing there. */
export function purgeAuthor(roster: Roster, self: Fingerprint, workspace: Workspace): Author | undefined {
  const agents = [PURGER.agent, ...roster.accessOf(self).flatMap((access) => access.agents ?? [])] as Agent[];
  const agent = agents.find((name) => roster.mayWrite(self, workspace, name));
  return agent && { ...PURGER, agent, workspace };
}

export function proposalPurge(record: RecordId, put: FrameId): Draft {
  return { record, kind: PROPOSAL, action: ACTION.purge, parents: [put] };
}

/** The proposals that these frames may have made late, by workspace: "all" where a document was purged. */
export function suspectProposals(changed: readonly { frame: Frame }[]): Map<Workspace, RecordId[] | "all"> {
  const suspects = new Map<Workspace, RecordId[] | "all">();
  for (const { frame } of changed) {
    for (const { record, kind, action } of frame.header?.changes ?? []) {
      if (kind === DOCUMENT && action === ACTION.purge) suspects.set(frame.workspace, "all");
      if (kind !== PROPOSAL || action !== ACTION.put) continue;
      const known = suspects.get(frame.workspace) ?? [];
      if (known !== "all") known.push(record);
      suspects.set(frame.workspace, known);
    }
  }
  return suspects;
}
