import type { Cancel, Clock } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Query } from "../log/postgres/database.js";
import { bytea, escapeName } from "../log/postgres/database.js";
import type { Fingerprint, Workspace } from "../names.js";
import type { Software } from "../release.js";
import type { Visitor } from "../sync/peers/links.js";
import type { Mark } from "../sync/protocol/messages.js";
import type { PeerActivity } from "../sync/server/host.js";

interface LastCall {
  at: number;
  software: Software | undefined;
  read: Map<Workspace, Mark>;
}

/** Replicas save in no fixed order, so the later note wins. Rows are locked in one order. */
async function saveCalls(query: Query, calls: ReadonlyMap<Fingerprint, LastCall>): Promise<void> {
  await query(
    `INSERT INTO visitors AS v SELECT * FROM json_populate_recordset(NULL::visitors, $1) ORDER BY peer
     ON CONFLICT (peer) DO UPDATE SET last_seen_at = greatest(v.last_seen_at, excluded.last_seen_at),
       software = coalesce(excluded.software, v.software)`,
    JSON.stringify([...calls].map(([peer, { at, software }]) => ({ peer: bytea(peer), last_seen_at: at, software }))),
  );
  const marks = [...calls].flatMap(([peer, { at, read }]) =>
    [...read.values()].map(({ workspace, logId, position }) => ({
      peer: bytea(peer),
      workspace: escapeName(workspace),
      log_id: bytea(logId),
      position,
      noted_at: at,
    })),
  );
  await query(
    `INSERT INTO progress AS p SELECT * FROM json_populate_recordset(NULL::progress, $1) t
     WHERE (t.log_id || int8send(t.position)) IS DISTINCT FROM
       (SELECT log_id || int8send(position) FROM progress WHERE (peer, workspace) = (t.peer, t.workspace))
     ORDER BY peer, workspace
     ON CONFLICT (peer, workspace) DO UPDATE SET log_id = excluded.log_id, position = excluded.position, noted_at = excluded.noted_at
     WHERE p.noted_at <= excluded.noted_at`,
    JSON.stringify(marks),
  );
}

export async function visitorsIn(query: Query): Promise<Visitor[]> {
  const rows = await query<Visitor>(
    `SELECT encode(peer, 'hex') AS peer, last_seen_at AS "lastSeenAt", software FROM visitors`,
  );
  return rows.map((row) => ({ ...row, software: row.software ?? undefined }));
}

/** Who has called, and how far each had read. No sync depends on it, so no request waits for it to be saved. */
export class EdgeActivity implements PeerActivity {
  private unsaved = new Map<Fingerprint, LastCall>();
  private cancel: Cancel | undefined;
  private saving: Promise<void> = Promise.resolve();

  constructor(
    private readonly query: Query,
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

  async note(peer: Fingerprint, marks: readonly Mark[], software?: Software): Promise<void> {
    const earlier = this.unsaved.get(peer);
    const read = earlier?.read ?? new Map();
    for (const mark of marks) read.set(mark.workspace, mark);
    this.unsaved.set(peer, { at: this.clock.now(), read, software: software ?? earlier?.software });
    this.cancel ??= this.clock.after(LIMITS.visitsSaveMs, () => void this.save(), { background: true });
  }

  visitors(): Promise<Visitor[]> {
    return this.save().then(() => visitorsIn(this.query));
  }

  save(): Promise<void> {
    this.saving = this.saving.then(async () => {
      const calls = this.unsaved;
      this.unsaved = new Map();
      this.cancel?.();
      this.cancel = undefined;
      if (calls.size > 0) await saveCalls(this.query, calls).catch(this.onError);
    });
    return this.saving;
  }
}
