import type { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint, Workspace } from "../../names.js";
import { setting } from "../../store/settings.js";
import { type LagParts, linksFor } from "../peers/freshness.js";
import type { Link } from "../peers/links.js";
import { ownPendingRefill } from "../peers/local-refill.js";
import { isSettled, type Quorum, quorumOf } from "../peers/quorum.js";
import { stillRefilling, vouchesFor } from "../protocol/refill.js";
import { unreachable } from "../transports/transport.js";
import type { CatchUpGoal, CatchUpResult } from "./catch-up.js";
import { deadlineFor, type Poll, type Poller } from "./poll.js";

type FreshReadParts = LagParts & { poller: Poller };

/** Whether a fresh read got what it needs, and if not, from whom and why. */
export type CatchUp = { reached: true } | { reached: false; link: Link | undefined; error: FleetmemError };

/** Catches up with enough nodes to see every confirmed write: N − W + 1 in a quorum, else one that this node dials. */
export async function catchUpForRead(parts: FreshReadParts, workspaces: readonly Workspace[]): Promise<CatchUp> {
  const { store, frames, links, membership } = parts;
  const result = await catchUpWithLinks(parts, workspaces);
  const refilling = result.reached && ownPendingRefill(parts);
  if (!refilling) return result;
  // A link has just brought these workspaces and the roster. A node that never served has no members to learn of.
  const dialled = links.fingerprints();
  const left = {
    ...refilling,
    awaited: refilling.awaited.filter((node) => !dialled.includes(node)),
    isRosterCurrent: refilling.isRosterCurrent || dialled.length > 0 || setting(store, "served") === null,
  };
  const roster = membership.roster();
  if (workspaces.every((name) => frames.logOf(name)?.local || vouchesFor(left, roster, name))) return result;
  return { reached: false, link: undefined, error: stillRefilling("This node", left, roster) };
}

async function catchUpWithLinks(parts: FreshReadParts, workspaces: readonly Workspace[]): Promise<CatchUp> {
  const all = parts.links.all();
  const quorum = quorumOf(parts.store, all);
  const replicated = workspaces.filter((workspace) => linksFor(parts, workspace, all).length > 0);
  if (replicated.length === 0) return { reached: true };
  const hasAll = ({ last }: CatchUpResult): boolean =>
    replicated.every((workspace) => last.outcomes.get(workspace)?.isPulled && !last.outcomes.get(workspace)?.isRefused);
  const goal: CatchUpGoal = { workspaces: replicated, isMet: (outcome) => outcome.isPulled && !outcome.isFilling };
  if (quorum) return catchUpWithQuorum(parts, quorum, goal, hasAll);

  const { key, membership, poller } = parts;
  const roster = membership.roster();
  let isAwaited = false;
  const counts = (result: CatchUpResult, link: Link): boolean => {
    const { peerState, outcomes, isFresh } = result.last;
    const { refilling } = peerState;
    if (!refilling || !replicated.some((workspace) => outcomes.get(workspace)?.isPartial))
      return hasAll(result) && isFresh;
    isAwaited ||= !refilling.isRosterCurrent || refilling.awaited.includes(key.fingerprint);
    throw stillRefilling(link.fingerprint ? roster.nameOf(link.fingerprint) : link.address, refilling, roster);
  };
  // The peer may spend a deadline of its own on its quorum.
  const timeoutMs = deadlineFor(all) + (all.some((link) => link.remote?.quorum) ? LIMITS.quorumDeadlineMs : 0);
  const ask = (wanted: CatchUpGoal): Promise<Poll> =>
    poller.poll({ links: all, goal: wanted, timeoutMs, counts, isEnough: (reached) => reached.size > 0 });
  let poll = await ask({ ...goal, fresh: true });
  if (poll.peers.size === 0 && isAwaited) {
    // This may be the last node that the peer waits for, and it counts only once it has sent everything.
    await poller.poll({ links: all, goal: { thorough: true }, timeoutMs, counts: () => true, isEnough: () => false });
    poll = await ask({ ...goal, fresh: true });
  }
  return poll.peers.size > 0 ? { reached: true } : missed(poll.failure, all);
}

async function catchUpWithQuorum(
  parts: FreshReadParts,
  quorum: Quorum,
  goal: CatchUpGoal,
  hasAll: (result: CatchUpResult) => boolean,
): Promise<CatchUp> {
  const { store, links, poller } = parts;
  const isSelfSettled = (): boolean => isSettled(store, quorumOf(store, links.all()));
  const isEnough = (peers: ReadonlySet<Fingerprint>): boolean => peers.size + Number(isSelfSettled()) >= quorum.readers;
  if (isEnough(new Set())) return { reached: true };
  for (;;) {
    const wasSettled = isSelfSettled();
    const { peers, failure } = await poller.poll({
      links: quorum.peers,
      // Only a catch-up of everything settles this node.
      goal: wasSettled ? goal : { ...goal, workspaces: undefined },
      timeoutMs: deadlineFor(quorum.peers),
      counts: (result) => hasAll(result) && result.last.peerState.settled,
      isEnough,
    });
    if (isEnough(peers)) return { reached: true };
    // One more try, if it was this very poll that showed the node its changed history.
    if (!wasSettled || isSelfSettled()) return missed(failure, quorum.peers);
  }
}

function missed(failure: Poll["failure"], links: readonly Link[]): CatchUp {
  const link = failure?.link ?? links[0];
  const error =
    failure?.error ?? unreachable(link?.address ?? "a quorum", "it did not confirm in time that it is current");
  return { reached: false, link, error };
}
