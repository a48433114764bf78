import type { Clock, Random } from "../clock.js";
import type { InviteBook } from "../fleet/invite.js";
import type { Membership } from "../fleet/membership.js";
import type { Rechecks } from "../guard/rechecks.js";
import type { NodeKey } from "../log/keys.js";
import type { FrameLog } from "../log/port.js";
import type { SqliteFrames } from "../log/sqlite-frames.js";
import type { Embeddings } from "../recall/embeddings/embeddings.js";
import type { TextIndex } from "../recall/text-index.js";
import type { RecordFolder } from "../records/folder.js";
import type { Records } from "../records/records.js";
import type { RecordView } from "../records/view.js";
import type { Writer } from "../records/writer.js";
import type { LateProposals } from "../state/late-proposals.js";
import type { Home } from "../store/home.js";
import type { Store } from "../store/store.js";
import type { Links } from "../sync/links.js";
import type { Replication } from "../sync/replication.js";
import type { Transport } from "../sync/transport.js";

/** The parts of an open node. node.ts wires them; the layers below each name only those that they need. */
export interface Parts {
  home: Home;
  hostName: string;
  clock: Clock;
  random: Random;
  transport: Transport;
  key: NodeKey;
  store: Store;
  frames: SqliteFrames;
  log: FrameLog;
  records: Records;
  folder: RecordFolder;
  views: readonly RecordView[];
  textIndex: TextIndex;
  embeddings: Embeddings;
  writer: Writer;
  lateProposals: LateProposals;
  membership: Membership;
  invites: InviteBook;
  links: Links;
  replication: Replication;
  rechecks: Rechecks;
}
