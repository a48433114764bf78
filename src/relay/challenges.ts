import { createHmac, hkdfSync, timingSafeEqual } from "node:crypto";
import type { Uses } from "../call/parts.js";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { batching } from "../log/postgres/batching.js";
import { bytea, type Database } from "../log/postgres/database.js";
import type { Fingerprint } from "../names.js";
import { CHALLENGE_BYTES } from "../sync/protocol/envelope.js";
import type { Challenges } from "../sync/server/host.js";

// A challenge is a time, a nonce, and a MAC over them, the peer and the database's epoch. Any replica can issue or
// check one without the database. Only spending is written down, so a greeting from a stranger costs no row.

const TIME_BYTES = 6;
const MAC_BYTES = 16;
const MAC_AT = CHALLENGE_BYTES - MAC_BYTES;
const NOW_MS = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/** A table that was restored from a dump has a new oid, and so a new epoch. */
const SPEND = `
  WITH state AS (SELECT epoch || tableoid AS epoch, ${NOW_MS} AS now FROM challenge_epoch),
  spent AS (
    INSERT INTO spent_challenges SELECT challenge FROM json_to_recordset($1) AS t(challenge bytea, at bigint), state
    WHERE epoch = $2 AND abs(now - at) < ${LIMITS.challengeLifeMs} ORDER BY challenge
    ON CONFLICT DO NOTHING RETURNING challenge
  )
  SELECT epoch, now, ARRAY(SELECT encode(challenge, 'hex') FROM spent) AS spent FROM state`;

interface Offer {
  peer: Fingerprint;
  challenge: string;
}

interface ChallengeParts extends Uses<"clock" | "key" | "random"> {
  database: Database;
  onError(error: unknown): void;
}

/** For replicas that share a database: one issues a challenge, any may be asked to spend it, and only one does. */
export class SharedChallenges implements Challenges {
  private readonly secret: Buffer;
  private readonly offer: (offer: Offer) => Promise<boolean>;
  private epoch = "";
  /** Times are the database's, so replicas' clocks need not agree. */
  private databaseLeadMs = 0;

  constructor(private readonly parts: ChallengeParts) {
    this.secret = Buffer.from(hkdfSync("sha256", parts.key.toPem(), "", "fleetmem challenges", 32));
    this.offer = batching(parts.clock, (offers: Offer[]) => this.spendAll(offers));
  }

  /** Learns the epoch, so that the first challenges are good. */
  async prepare(): Promise<void> {
    await this.spendAll([]);
  }

  async issue(peer: Fingerprint): Promise<string> {
    const start = this.parts.random(MAC_AT);
    start.writeUIntBE(Math.round(this.parts.clock.now() + this.databaseLeadMs), 0, TIME_BYTES);
    return start.toString("hex") + this.macOf(peer, start).toString("hex");
  }

  spend(peer: Fingerprint, challenge: string): Promise<boolean> {
    return this.offer({ peer, challenge }).catch((error) => {
      // The caller may be a stranger, who is not told where the database is.
      this.parts.onError(error);
      throw new FleetmemError("storage_failed", "The hub cannot use its database.", "See the hub's log.");
    });
  }

  /** Forgets those that have expired. They sort by their time. */
  async prune(): Promise<void> {
    await this.parts.database.query(
      `DELETE FROM spent_challenges WHERE challenge IN (
         SELECT challenge FROM spent_challenges
         WHERE challenge < (SELECT substr(int8send(${NOW_MS} - ${2 * LIMITS.challengeLifeMs}), ${9 - TIME_BYTES}))
         FOR UPDATE SKIP LOCKED)`,
    );
  }

  private macOf(peer: Fingerprint, start: Buffer): Buffer {
    return createHmac("sha256", this.secret)
      .update(start)
      .update(peer)
      .update(this.epoch)
      .digest()
      .subarray(0, MAC_BYTES);
  }

  private async spendAll(offers: readonly Offer[]): Promise<boolean[]> {
    const { database, clock, random } = this.parts;
    const { epoch } = this;
    const genuine = offers.map(({ peer, challenge }) => {
      const bytes = Buffer.from(challenge, "hex");
      const isOurs = timingSafeEqual(this.macOf(peer, bytes.subarray(0, MAC_AT)), bytes.subarray(MAC_AT));
      return isOurs && { challenge: bytea(challenge), at: bytes.readUIntBE(0, TIME_BYTES) };
    });
    const [state] = await database.query<{ epoch: string; now: number; spent: string[] }>(
      SPEND,
      JSON.stringify(genuine.filter(Boolean)),
      epoch,
    );
    if (!state) {
      const begin = "INSERT INTO challenge_epoch (epoch) VALUES ($1) ON CONFLICT DO NOTHING";
      await database.query(begin, random(MAC_BYTES).toString("hex"));
      return this.spendAll(offers);
    }
    this.epoch = state.epoch;
    this.databaseLeadMs = state.now - clock.now();
    if (state.epoch !== epoch) return this.spendAll(offers);
    const spent = new Set(state.spent);
    return offers.map(({ challenge }, index) => Boolean(genuine[index]) && spent.delete(challenge));
  }
}
