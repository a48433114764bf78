import type { Clock, Machine, Random } from "../clock.js";
import type { NodeKey } from "../log/keys.js";
import type { FrameLog } from "../log/port.js";
import type { SqliteFrames } from "../log/sqlite-frames.js";
import type { RecordProjector } from "../records/projector.js";
import type { Records } from "../records/records.js";
import type { RecordView } from "../records/view.js";
import type { Writer } from "../records/writer.js";
import type { InviteBook } from "../roster/invite.js";
import type { Membership } from "../roster/membership.js";
import type { Home } from "../store/home.js";
import type { Store } from "../store/store.js";
import type { Replication } from "../sync/client/replication.js";
import type { Links } from "../sync/peers/links.js";
import type { Transport } from "../sync/transports/transport.js";
import type { Vaults } from "../sync/vaults/vaults.js";
import type { Voting } from "../sync/voting/voting.js";

/** What every node has, whatever its features. Only the wiring in node.ts holds them all. */
export interface CoreParts {
  home: Home;
  hostName: string;
  machine: Machine;
  clock: Clock;
  random: Random;
  transport: Transport;
  key: NodeKey;
  store: Store;
  frames: SqliteFrames;
  log: FrameLog;
  records: Records;
  projector: RecordProjector;
  views: readonly RecordView[];
  writer: Writer;
  membership: Membership;
  invites: InviteBook;
  links: Links;
  replication: Replication;
  vaults: Vaults;
  /** Loaded on first use. */
  voting(): Promise<Voting>;
  /** The calls that wait for news. They are woken, and must return, when the node closes. */
  waits: { isEnded: boolean; wakers: Set<() => void> };
}

/** The parts that a function or an operation needs, by name. */
export type Uses<Name extends keyof CoreParts> = Pick<CoreParts, Name>;
