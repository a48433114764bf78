import type { Clock } from "../clock.js";
import { TASK } from "../features/tasks/kinds.js";
import { batching } from "../log/postgres/batching.js";
import { bytea, type Database, escapeName, type Query, unescapeName } from "../log/postgres/database.js";
import type { RecordId, Workspace } from "../names.js";
import { readContent } from "../records/content.js";
import type { VoterState } from "../store/settings.js";
import type { Place, PlacedVote, Vote } from "../sync/voting/ballots.js";
import type { Book, Ledger } from "../sync/voting/ledger.js";
import { NO_VOTE, shifted } from "../sync/voting/vote.js";
import { lockSettings, saveSettings } from "./settings.js";

interface Work {
  places: readonly Place[];
  run(book: Book): unknown;
}

/** The database's clock, since those of its replicas may differ. */
const NOW_MS = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

const READ = `
  SELECT ${NOW_MS} AS "nowMs", (SELECT value FROM settings WHERE key = 'voter') AS state, (
    SELECT json_agg(json_build_object(
      'vote', (SELECT vote FROM votes v WHERE v.workspace = k.workspace AND v.task = k.task),
      'ends', (SELECT json_agg(encode(body, 'base64')) FROM (SELECT * FROM changes WHERE record = k.record OFFSET 0) c
               WHERE kind = ${TASK} AND position('"close":' IN body) > 0
               AND log = (SELECT id FROM logs WHERE workspace = k.workspace))
    ) ORDER BY k.n) FROM json_to_recordset($1) AS k(n integer, workspace text, task text, record bytea)) AS found`;

const WRITE = `INSERT INTO votes SELECT * FROM json_populate_recordset(NULL::votes, $1)
  ON CONFLICT (workspace, task) DO UPDATE SET vote = excluded.vote`;

type Read = { nowMs: number; state: VoterState | null; found: { vote: string | null; ends: string[] | null }[] | null };

const nameOf = (workspace: Workspace, task: RecordId): string => task + workspace;

/** Replicas take turns by one locked row, and the ballots that reach one of them together share a turn. */
async function decide(query: Query, works: readonly Work[]): Promise<unknown[]> {
  const places = works.flatMap((work) => work.places);
  const keys = places.map(({ workspace, task }, n) => ({
    n,
    workspace: escapeName(workspace),
    task,
    record: bytea(task),
  }));
  await lockSettings(query);
  const [{ nowMs, state, found }] = (await query<Read>(READ, JSON.stringify(keys))) as [Read];
  const stored = new Map(places.map(({ workspace, task }, n) => [nameOf(workspace, task), found?.[n]]));
  const changed = new Map<string, Place & { vote: Vote }>();
  let voter: VoterState | undefined;
  const book: Book = {
    nowMs,
    state: () => voter ?? state ?? {},
    setState: (next) => (voter = next),
    get(workspace, task) {
      const name = nameOf(workspace, task);
      return changed.get(name)?.vote ?? JSON.parse(stored.get(name)?.vote ?? "null") ?? NO_VOTE;
    },
    set: (workspace, task, vote) => changed.set(nameOf(workspace, task), { workspace, task, vote }),
    isClosed: (workspace, task) =>
      (stored.get(nameOf(workspace, task))?.ends ?? []).some(
        (body) => readContent(TASK, Buffer.from(body, "base64"))?.close,
      ),
  };
  const results = works.map((work) => work.run(book));
  const rows = [...changed.values()].map(({ workspace, task, vote }) => ({
    workspace: escapeName(workspace),
    task,
    vote: JSON.stringify(vote),
  }));
  if (rows.length > 0) await query(WRITE, JSON.stringify(rows));
  if (voter) await saveSettings(query, { voter });
  return results;
}

export class PostgresLedger implements Ledger {
  private readonly submit: (work: Work) => Promise<unknown>;

  constructor(
    private readonly database: Database,
    clock: Clock,
  ) {
    this.submit = batching(clock, (works: Work[]) => database.transaction((query) => decide(query, works)));
  }

  change<Result>(places: readonly Place[], run: (book: Book) => Result): Promise<Result> {
    return this.submit({ places, run }) as Promise<Result>;
  }

  async page(after: Place | undefined, limit: number): Promise<PlacedVote[]> {
    const rows = await this.database.query<{ workspace: string; task: RecordId; vote: string; nowMs: number }>(
      `SELECT *, ${NOW_MS} AS "nowMs" FROM votes WHERE (workspace, task) > ($1, $2) ORDER BY workspace, task LIMIT $3`,
      ...[escapeName(after?.workspace ?? ""), after?.task ?? "", limit],
    );
    return rows.map(({ workspace, task, vote, nowMs }) => ({
      workspace: unescapeName<Workspace>(workspace),
      task,
      vote: shifted(JSON.parse(vote), -nowMs),
    }));
  }
}
