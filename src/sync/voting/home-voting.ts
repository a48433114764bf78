import { within } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { FrameLog } from "../../log/port.js";
import type { SqliteFrames } from "../../log/sqlite-frames.js";
import type { Fingerprint } from "../../names.js";
import { setting } from "../../store/settings.js";
import type { Dialer } from "../client/channel.js";
import type { Replication } from "../client/replication.js";
import type { Link } from "../peers/links.js";
import { isNodeAlone, ownPendingRefill, type RefillParts } from "../peers/local-refill.js";
import { isInQuorum, isSettled, quorumOf } from "../peers/quorum.js";
import { Duties } from "./duties.js";
import type { Book } from "./ledger.js";
import { SqliteLedger } from "./sqlite-ledger.js";
import { Voting } from "./voting.js";

export interface HomeVotingParts extends RefillParts, Pick<Dialer, "random"> {
  log: FrameLog;
  frames: SqliteFrames;
  replication: Replication;
}

/** Voting, wired to a home. */
export function homeVoting(parts: HomeVotingParts, isClosed: Book["isClosed"]): Voting {
  const { key, clock, random, log, store, frames, links, membership, replication } = parts;
  const keyOf = async ({ fingerprint, address }: Link): Promise<Fingerprint | undefined> =>
    fingerprint ?? within(clock, LIMITS.oneShotMs, replication.session(address).identify()).catch(() => undefined);
  const voting: Voting = new Voting({
    ...{ key, clock, random, log },
    ledger: new SqliteLedger(store, clock, isClosed),
    dialling: { all: () => links.all(), session: (address) => replication.session(address) },
    roster: async () => membership.roster(),
    isOwnVoter: (workspace) => frames.logOf(workspace)?.local === 1 || isNodeAlone(parts),
    prepare: () => duties.run(),
  });
  const duties = new Duties(voting, {
    mayBeUnsure: async () =>
      setting(store, "voter").unsureSince !== undefined ||
      setting(store, "voter").set !== membership.roster().voters().id,
    isCaughtUp: async () => !ownPendingRefill(parts) && isSettled(store, quorumOf(store, links.all())),
    async quorum() {
      const peers = await Promise.all(
        (isInQuorum(store) ? (quorumOf(store, links.all())?.peers ?? []) : []).map(keyOf),
      );
      return peers.every((peer) => peer !== undefined) ? [...new Set([key.fingerprint, ...peers])] : undefined;
    },
  });
  return voting;
}
