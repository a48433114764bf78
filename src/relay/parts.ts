import type { RosterAdmin } from "../features/fleet/roster-admin.js";
import type { Database } from "../log/postgres/database.js";
import type { PostgresLog } from "../log/postgres/log.js";
import type { Fingerprint } from "../names.js";
import type { Home } from "../store/home.js";
import type { Host } from "../sync/server/host.js";
import type { Voting } from "../sync/voting/voting.js";
import type { SharedChallenges } from "./challenges.js";
import type { EdgeActivity } from "./edge-activity.js";
import type { RelayRefill } from "./refill.js";

/** The parts of one replica. relay.ts wires them. */
export interface RelayParts extends Host, RosterAdmin {
  home: Home;
  fleet: Fingerprint;
  database: Database;
  log: PostgresLog;
  challenges: SharedChallenges;
  activity: EdgeActivity;
  refill: RelayRefill;
  voting(): Promise<Voting>;
  /** Failures of work that has no caller to tell. */
  onError(error: unknown): void;
}
