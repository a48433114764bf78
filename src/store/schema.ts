import type { Database } from "better-sqlite3";
import { FleetmemError } from "../errors.js";

/** The truth: what was signed, and in which order this node accepted it. */
const LOG = `
CREATE TABLE logs (
  id INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL UNIQUE,
  log_id BLOB NOT NULL,
  position INTEGER NOT NULL,
  chain BLOB NOT NULL,
  time INTEGER NOT NULL,   -- the latest hybrid time adopted
  local INTEGER NOT NULL
) STRICT;

CREATE TABLE frames (
  seq INTEGER PRIMARY KEY,
  log INTEGER NOT NULL,
  position INTEGER NOT NULL,
  id BLOB NOT NULL UNIQUE,
  chain BLOB NOT NULL,
  signer BLOB NOT NULL,
  source BLOB,             -- the peer that delivered it
  stored_at INTEGER NOT NULL,
  key_hash BLOB,
  time INTEGER,
  agent TEXT,
  session TEXT,
  bytes BLOB NOT NULL,
  UNIQUE (log, position)
) STRICT;
CREATE INDEX frames_by_key ON frames (key_hash) WHERE key_hash IS NOT NULL;

-- A slot is one change of one frame: seq * 65536 + the change's index.
CREATE TABLE bodies (slot INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
`;

/** What only this node knows. */
const NODE = `
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE events (id INTEGER PRIMARY KEY, type TEXT NOT NULL, at INTEGER NOT NULL, detail TEXT NOT NULL) STRICT;
CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- How far this node has read each peer's log.
CREATE TABLE cursors (
  peer TEXT NOT NULL,
  workspace TEXT NOT NULL,
  log_id TEXT NOT NULL,
  position INTEGER NOT NULL,
  chain TEXT NOT NULL,
  used INTEGER NOT NULL,   -- higher for the log id seen last
  PRIMARY KEY (peer, workspace, log_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE links (
  address TEXT PRIMARY KEY,
  fingerprint TEXT,        -- null for a quorum peer that has not answered yet
  transport TEXT,
  last_sync_at INTEGER,
  failures INTEGER NOT NULL DEFAULT 0,
  retry_at INTEGER NOT NULL DEFAULT 0,
  error TEXT,
  reseeding INTEGER NOT NULL DEFAULT 0,
  settled_for INTEGER,     -- the value of unsettledSince when the last complete catch-up began
  remote TEXT              -- what the peer last said of its links and quorum
) STRICT, WITHOUT ROWID;

-- How far each peer says it has read this node's logs.
CREATE TABLE progress (
  peer TEXT NOT NULL,
  workspace TEXT NOT NULL,
  log_id TEXT NOT NULL,
  position INTEGER NOT NULL,
  caught_up_at INTEGER,
  error TEXT,
  PRIMARY KEY (peer, workspace)
) STRICT, WITHOUT ROWID;

CREATE TABLE visitors (peer TEXT PRIMARY KEY, last_seen_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Bearer tokens of the HTTP API, by their SHA-256.
CREATE TABLE tokens (hash TEXT PRIMARY KEY, access TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The guard. An agent of '' is the node itself, or a read that named no agent.
CREATE TABLE policies (agent TEXT PRIMARY KEY, policy TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE obligations (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  agent TEXT NOT NULL,
  workspace TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'pending',
  due INTEGER NOT NULL DEFAULT 1,   -- its read has yet to run again
  sameness TEXT NOT NULL,           -- a hash that finds a repeated read
  reads INTEGER NOT NULL DEFAULT 1,
  last_read_at INTEGER NOT NULL,
  closed_at INTEGER,
  note TEXT,
  request TEXT,
  changes TEXT NOT NULL DEFAULT '[]',
  receipts TEXT NOT NULL
) STRICT;
CREATE INDEX obligations_by_agent ON obligations (agent, workspace, state, sameness);
CREATE INDEX obligations_due ON obligations (seq) WHERE due = 1;
CREATE INDEX obligations_closed ON obligations (closed_at) WHERE closed_at IS NOT NULL;

CREATE TABLE invites (
  secret_hash TEXT PRIMARY KEY,
  access TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  used_by TEXT
) STRICT, WITHOUT ROWID;
`;

/** Derived from the log in the same transaction, and never synced. */
const VIEWS = `
CREATE TABLE records (
  ref INTEGER PRIMARY KEY,
  log INTEGER NOT NULL,
  id BLOB NOT NULL,
  kind INTEGER NOT NULL,
  born INTEGER NOT NULL,   -- born, agent and session are those of the earliest version
  agent TEXT NOT NULL,
  session TEXT NOT NULL,
  live INTEGER NOT NULL,   -- the columns below are null unless this is 1
  subject TEXT,
  at INTEGER,
  pinned INTEGER,
  expires_at INTEGER,
  checksum INTEGER,        -- finds a repeated memory
  UNIQUE (log, id, kind)
) STRICT;
CREATE INDEX records_by_time ON records (log, at, born) WHERE live = 1;
CREATE INDEX records_by_session ON records (log, session, born) WHERE live = 1;
CREATE INDEX records_by_subject ON records (log, subject, at) WHERE live = 1;
CREATE INDEX records_by_checksum ON records (checksum) WHERE checksum IS NOT NULL;
CREATE INDEX records_expiring ON records (log, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX records_pinned ON records (log, at) WHERE pinned = 1;
CREATE INDEX records_by_kind ON records (log, kind, at) WHERE kind <> 1;

CREATE TABLE versions (
  ref INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  action INTEGER NOT NULL,
  superseded INTEGER NOT NULL,
  owner TEXT NOT NULL,
  parents TEXT NOT NULL,   -- frame ids, joined by commas
  PRIMARY KEY (ref, slot)
) STRICT, WITHOUT ROWID;

CREATE TABLE tags (log INTEGER NOT NULL, tag TEXT NOT NULL, ref INTEGER NOT NULL, PRIMARY KEY (log, tag, ref)) STRICT, WITHOUT ROWID;
-- The records that hold markers for the preflight, and how many.
CREATE TABLE markers (log INTEGER NOT NULL, ref INTEGER NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (log, ref)) STRICT, WITHOUT ROWID;
CREATE TABLE tallies (log INTEGER PRIMARY KEY, memories INTEGER NOT NULL, conflicts INTEGER NOT NULL, sum BLOB NOT NULL) STRICT;

-- Bodies that are no longer live, and since when: the retention window counts from there.
CREATE TABLE retired_bodies (slot INTEGER PRIMARY KEY, since INTEGER NOT NULL) STRICT;
-- Live versions whose body this node lacks.
CREATE TABLE missing_bodies (slot INTEGER PRIMARY KEY, log INTEGER NOT NULL) STRICT;
-- Frames with a part that this release cannot read.
CREATE TABLE unread_frames (seq INTEGER PRIMARY KEY) STRICT;
-- Purges whose bodies have left the tables but may still be in the index, the WAL or a snapshot.
CREATE TABLE pending_purges (id INTEGER PRIMARY KEY AUTOINCREMENT, log INTEGER NOT NULL, record BLOB NOT NULL) STRICT;
`;

/** Views too, kept by features/recall. */
const RECALL = `
-- It holds no text. A term starts with its log's number, and a rowid is a posting: see recall/posting.ts.
CREATE VIRTUAL TABLE text_index USING fts5(terms, content='', columnsize=0, detail=none, tokenize="ascii tokenchars '_+#'");
INSERT INTO text_index (text_index, rank) VALUES ('automerge', 0);
CREATE VIRTUAL TABLE text_terms USING fts5vocab(text_index, row);
-- Rows of text_index that wait to enter it together.
CREATE TABLE text_waiting (posting INTEGER PRIMARY KEY, terms TEXT NOT NULL) STRICT;
CREATE TABLE text_traces (ref INTEGER PRIMARY KEY, length INTEGER NOT NULL, marks TEXT NOT NULL, asked TEXT) STRICT;
CREATE TABLE text_totals (log INTEGER PRIMARY KEY, records INTEGER NOT NULL, words INTEGER NOT NULL) STRICT;

CREATE TABLE vector_spaces (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  model TEXT NOT NULL,
  dimensions INTEGER,
  unqueued INTEGER NOT NULL,
  error TEXT
) STRICT;
CREATE TABLE vectors (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  space INTEGER NOT NULL,
  log INTEGER NOT NULL,
  ref INTEGER NOT NULL,
  signs BLOB NOT NULL,
  vector BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_space ON vectors (space, log);
CREATE INDEX vectors_by_ref ON vectors (ref);
CREATE TABLE embedding_queue (
  ref INTEGER PRIMARY KEY,
  attempts INTEGER NOT NULL DEFAULT 0,
  retry_at INTEGER NOT NULL DEFAULT 0
) STRICT;
`;

const PEERS_AND_UNREAD = `
-- What each node that calls this one has said of its software.
CREATE TABLE visitor_software (peer TEXT PRIMARY KEY, software TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Every read says how many unread frames its workspaces have, so the count is kept ready.
CREATE TABLE unread_counts (log INTEGER PRIMARY KEY, count INTEGER NOT NULL) STRICT;
INSERT INTO unread_counts SELECT log, count(*) FROM unread_frames JOIN frames USING (seq) GROUP BY log;
CREATE TRIGGER unread_added AFTER INSERT ON unread_frames BEGIN
  INSERT INTO unread_counts SELECT log, 1 FROM frames WHERE seq = NEW.seq ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER unread_removed AFTER DELETE ON unread_frames BEGIN
  UPDATE unread_counts SET count = count - 1 WHERE log = (SELECT log FROM frames WHERE seq = OLD.seq);
END;
`;

// Release 1 never looks at the schema again once it has opened a home, so triggers must stop its writes. A trigger
// can tell connections apart only by a function, and only a built-in one exists on both: later releases redefine this.
const MARKED_FUNCTION = "sqlite_source_id";
const MARK = "fleetmem";
/** Of the other connections, release 1's are those with its `temp_store`. An operator's sqlite3 may still write. */
const IS_RELEASE_1 = `${MARKED_FUNCTION}() <> '${MARK}' AND (SELECT temp_store FROM pragma_temp_store) = 2`;

/** Whatever release 1 adds to a log or a view, or changes of the node's own state, starts with one of these. */
const FENCED = [
  "INSERT ON frames",
  "UPDATE OF local, log_id ON logs",
  "DELETE ON missing_bodies",
  ...["settings", "cursors", "links", "progress", "visitors", "tokens", "policies", "obligations", "invites"].flatMap(
    (table) => ["INSERT", "UPDATE", "DELETE"].map((action) => `${action} ON ${table}`),
  ),
];

const FENCE = `
DELETE FROM settings WHERE key = 'lease';
${FENCED.map(
  (event, index) => `
CREATE TRIGGER fence_${index} BEFORE ${event} WHEN ${IS_RELEASE_1} BEGIN SELECT RAISE(ABORT,
  'A newer fleetmem has upgraded this home. Nothing was written. Restart this process, or the client that started it.');
END;`,
).join("")}
`;

const ERASURE = `
-- Live versions whose body was collected because it had expired. Unlike a missing body, it is not asked for.
CREATE TABLE expired_bodies (slot INTEGER PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT;
-- Retired bodies whose window starts in the future, and when the clock first said so: see records/retention.ts.
CREATE TABLE early_windows (slot INTEGER PRIMARY KEY, since INTEGER NOT NULL) STRICT;

-- Release 1's purge of a document missed the proposals that it had not seen. Finishing it again finds them.
INSERT INTO pending_purges (log, record)
SELECT log, id FROM records r INDEXED BY records_by_kind WHERE kind = 2 AND kind <> 1
  AND EXISTS (SELECT 1 FROM versions WHERE ref = r.ref AND action = 4)
  AND EXISTS (SELECT 1 FROM records WHERE log = r.log AND kind = 4 AND kind <> 1);
`;

const CURRENT_FACTS = `
-- The ids that each live memory or decision says it replaces. What that comes to is in records/replacements.ts.
CREATE TABLE replacements (
  log INTEGER NOT NULL,
  replaced BLOB NOT NULL,
  ref INTEGER NOT NULL,
  PRIMARY KEY (log, replaced, ref)
) STRICT, WITHOUT ROWID;
CREATE INDEX replacements_by_ref ON replacements (ref);
INSERT OR IGNORE INTO replacements
SELECT d.log, unhex(j.value), d.ref FROM (
  SELECT r.log, r.ref, CAST(substr(b.bytes, 17) AS TEXT) AS body
  FROM records r INDEXED BY records_by_kind CROSS JOIN versions v ON v.ref = r.ref CROSS JOIN bodies b ON b.slot = v.slot
  WHERE r.kind = 3 AND r.kind <> 1 AND r.live = 1 AND v.superseded = 0
) d CROSS JOIN json_each(iif(json_valid(d.body), d.body, '{}'), '$.supersedes') j WHERE length(unhex(j.value)) = 16;

-- When a revision last changed a memory's text. Null if none has.
ALTER TABLE records ADD COLUMN changed_at INTEGER;
CREATE INDEX records_changed ON records (log, changed_at) WHERE changed_at IS NOT NULL;

-- Which terms the text index holds for the record: see recall/words/terms.ts.
ALTER TABLE text_traces ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
-- The cosine that the model gives unrelated texts. Null until it is measured.
ALTER TABLE vector_spaces ADD COLUMN baseline REAL;

-- Memories get their replacements, times and further terms afterwards, in slices.
INSERT OR REPLACE INTO settings SELECT 'reindexUpTo', CAST(ref AS TEXT) FROM records ORDER BY ref DESC LIMIT 1;
`;

const EPISODES = `
-- 1 for an episode, else null. The text index and the vectors keep episodes apart: see recall/index/partition.ts.
ALTER TABLE records ADD COLUMN episode INTEGER;
CREATE INDEX records_episodes ON records (log, subject, at) WHERE episode = 1;
ALTER TABLE text_traces ADD COLUMN episode INTEGER NOT NULL DEFAULT 0;

-- Episodes that a newer peer sent were taken for plain memories.
INSERT OR REPLACE INTO settings SELECT 'reindexUpTo', CAST(ref AS TEXT) FROM records
WHERE EXISTS (SELECT 1 FROM bodies WHERE instr(bytes, CAST('"episode":true' AS BLOB))) ORDER BY ref DESC LIMIT 1;
`;

const TASKS = `
-- A view: the ordered lists that live records stand in. See QueueEntry in records/model.ts.
CREATE TABLE queues (
  ref INTEGER NOT NULL,
  name TEXT NOT NULL,
  log INTEGER NOT NULL,
  rank INTEGER NOT NULL,
  at INTEGER NOT NULL,
  PRIMARY KEY (ref, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX queues_in_order ON queues (log, name, rank, at);

-- What this node has promised as a voter. No log can give it back. See sync/voting/vote.ts.
CREATE TABLE votes (workspace TEXT NOT NULL, task TEXT NOT NULL, vote TEXT NOT NULL, PRIMARY KEY (workspace, task)) STRICT, WITHOUT ROWID;

-- What this node last heard of a claim's lease, since renewals are not frames.
CREATE TABLE leases (ref INTEGER PRIMARY KEY, fence INTEGER NOT NULL, expires_at INTEGER NOT NULL, lapsed INTEGER NOT NULL) STRICT;
`;

/** What this node knows of its vaults. Reading them again gives it all back. See sync/vaults/inventory.ts. */
const VAULTS = `
CREATE TABLE vaults (ref INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, location TEXT NOT NULL, state TEXT NOT NULL) STRICT;
CREATE TABLE vault_logs (log INTEGER PRIMARY KEY, vault INTEGER NOT NULL, checked INTEGER NOT NULL, counted INTEGER NOT NULL) STRICT;
CREATE TABLE vault_files (
  vault INTEGER NOT NULL,
  name TEXT NOT NULL,
  segment TEXT NOT NULL,
  version TEXT NOT NULL,
  problem TEXT,
  since INTEGER NOT NULL,
  tried_at INTEGER NOT NULL,
  PRIMARY KEY (vault, segment, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX vault_files_unusable ON vault_files (vault) WHERE problem IS NOT NULL;
CREATE TABLE vault_segments (
  ref INTEGER PRIMARY KEY AUTOINCREMENT,
  vault INTEGER NOT NULL,
  id TEXT NOT NULL,
  generation INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  seen_at INTEGER NOT NULL,
  gone_at INTEGER,
  replaced_at INTEGER,
  stale INTEGER NOT NULL,
  UNIQUE (vault, id)
) STRICT;
CREATE INDEX vault_segments_by_rank ON vault_segments (vault, generation, id);
CREATE INDEX vault_segments_gone ON vault_segments (vault) WHERE gone_at IS NOT NULL;
CREATE TABLE vault_items (segment INTEGER NOT NULL, item INTEGER NOT NULL, PRIMARY KEY (segment, item)) STRICT, WITHOUT ROWID;
CREATE INDEX vault_items_by_item ON vault_items (item);
CREATE TABLE vault_deleted (vault INTEGER NOT NULL, id TEXT NOT NULL, PRIMARY KEY (vault, id)) STRICT, WITHOUT ROWID;
CREATE INDEX versions_purging ON versions (ref) WHERE action = 4;
`;

/** Which memories each imported file brought, as ranges of refs. See workflows/transfer/sources. */
const SOURCES = `
CREATE TABLE import_files (
  importer TEXT NOT NULL,
  path TEXT NOT NULL,
  source TEXT NOT NULL,    -- the outermost file or folder that was named to import it
  digest TEXT,             -- set while a sync of the same bytes would change nothing
  records INTEGER NOT NULL,
  said TEXT NOT NULL,
  stale TEXT NOT NULL,     -- those that it no longer says
  PRIMARY KEY (importer, path)
) STRICT, WITHOUT ROWID;
CREATE TABLE import_likenesses (ref INTEGER PRIMARY KEY, likeness INTEGER NOT NULL) STRICT;
`;

/** The episodes that wait for the extractor. It is no view: the log does not say which were written here, and not imported. */
const EXTRACTIONS = `
CREATE TABLE extractions (
  seq INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  episode BLOB NOT NULL,
  origin TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  UNIQUE (workspace, episode)
) STRICT;
`;

/** Migration n takes a database from version n to n + 1. A released migration is never edited. */
export const MIGRATIONS: readonly string[] = [
  LOG + NODE + VIEWS + RECALL,
  PEERS_AND_UNREAD + ERASURE + FENCE,
  CURRENT_FACTS,
  EPISODES + TASKS + VAULTS + SOURCES + EXTRACTIONS,
];

/** "fmem" */
export const APPLICATION_ID = 0x666d656d;

/** Also lets this connection past the triggers that stop release 1. */
export function migrate(db: Database, migrations: readonly string[] = MIGRATIONS): void {
  db.function(MARKED_FUNCTION, () => MARK);
  const version = (): number => db.pragma("user_version", { simple: true }) as number;
  if (version() < migrations.length) {
    // The version is read again under the write lock, since another process may have got there first.
    db.transaction(() => {
      for (let next = version(); next < migrations.length; next++) {
        db.exec(`${migrations[next]}; PRAGMA user_version = ${next + 1}; PRAGMA application_id = ${APPLICATION_ID}`);
      }
    }).immediate();
  }
  if (version() > migrations.length) {
    throw new FleetmemError(
      "storage_failed",
      `${db.name} has schema version ${version()}, and this release knows up to ${migrations.length}.`,
      "Upgrade fleetmem on this machine. The database was not changed.",
      { reason: "newer" },
    );
  }
}
