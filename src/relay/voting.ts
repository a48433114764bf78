import { LIMITS } from "../limits.js";
import { lostVoter } from "../store/settings.js";
import { Duties } from "../sync/voting/duties.js";
import { Voting } from "../sync/voting/voting.js";
import { PostgresLedger } from "./ledger.js";
import type { RelayParts } from "./parts.js";
import { readSettings } from "./settings.js";

type Parts = Pick<RelayParts, "clock" | "database" | "key" | "log" | "random" | "refill" | "roster">;

/** Voting, wired to a relay. It dials nobody, so it can copy no other voter and pass nothing on. */
export function relayVoting(parts: Parts): Voting {
  const { key, clock, random, log, database, refill, roster } = parts;
  const ledger = new PostgresLedger(database, clock);
  const voting: Voting = new Voting({
    ...{ key, clock, random, log, ledger, roster },
    isOwnVoter: () => false,
    prepare: () => duties.run(),
  });
  let sureAt = -Infinity;
  const duties = new Duties(voting, {
    // The vote itself checks under the lock. This only starts the recovery.
    async mayBeUnsure() {
      if (Math.abs(clock.now() - sureAt) < LIMITS.refillCheckMs) return false;
      const isUnsure = (await readSettings(database.query)).voter.unsureSince !== undefined;
      if (!isUnsure) sureAt = clock.now();
      return isUnsure;
    },
    isCaughtUp: async () => !(await refill.pending()),
    quorum: async () => (await roster()).voters().nodes,
  });
  return voting;
}

export function markVotesLost({ parts }: Voting): Promise<void> {
  return parts.ledger.change([], (book) => book.setState(lostVoter(book.nowMs)));
}
