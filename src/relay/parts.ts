import type { Database } from "../log/postgres/database.js";
import type { PostgresLog } from "../log/postgres/log.js";
import type { Fingerprint } from "../names.js";
import type { Steward } from "../operations/fleet.js";
import type { Home } from "../store/home.js";
import type { SharedChallenges } from "./challenges.js";
import type { RelayRefill } from "./refill.js";
import type { Visits } from "./visits.js";

/** The parts of one replica. relay.ts wires them. */
export interface RelayParts extends Steward {
  home: Home;
  fleet: Fingerprint;
  database: Database;
  log: PostgresLog;
  challenges: SharedChallenges;
  visits: Visits;
  refill: RelayRefill;
  /** Failures of work that has no caller to tell. */
  onError(error: unknown): void;
}
