import pg from "pg";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { asDatabaseError } from "./failures.js";
import { MIGRATIONS } from "./schema.js";

// Every statement has an index to use. Without the last three, a plan made while a table was empty outlives that.
const SESSION = `
  SET search_path = fleetmem;
  SET fleetmem.schema = ${MIGRATIONS.length};
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = ${LIMITS.databaseStatementMs};
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
  SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off`;

/** Positions and times are safe integers. */
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.INT8, Number);

/** Names come from peers, and PostgreSQL's text can hold neither a NUL nor half a surrogate pair. */
export function escapeName(name: string): string {
  return JSON.stringify(name).slice(1, -1);
}

export function unescapeName<Name extends string>(stored: string): Name {
  return JSON.parse(`"${stored}"`);
}

/** How bytes are written in the JSON that `json_to_recordset` reads. */
export function bytea(value: Buffer | string | null | undefined): string | null {
  return value == null ? null : `\\x${typeof value === "string" ? value : value.toString("hex")}`;
}

function labelOf(url: string): string {
  // A URL for a Unix socket has a user and no host, which URL.parse refuses.
  const parsed = /^postgres(ql)?:\/\//.test(url) && URL.parse(url.replace("@/", "@localhost/"));
  if (parsed) return `postgres://${parsed.host}${parsed.pathname}`;
  throw new FleetmemError(
    "invalid_input",
    "The store is not a PostgreSQL URL.",
    "Write postgres://USER@HOST:5432/DATABASE. Percent-encode any / ? # or @ in a password.",
  );
}

/** One process's connections to a hub's database. Every failure leaves here as `storage_failed`. */
export class Database {
  /** The URL without its credentials. */
  readonly label: string;
  private readonly config: pg.ClientConfig;
  private readonly pool: pg.Pool;
  private readonly names = new Map<string, string>();

  constructor(url: string) {
    this.label = labelOf(url);
    this.config = {
      connectionString: url,
      application_name: "fleetmem",
      types: TYPES,
      keepAlive: true,
      connectionTimeoutMillis: LIMITS.databaseStatementMs,
      query_timeout: LIMITS.databaseStatementMs,
    };
    this.pool = new pg.Pool({
      ...this.config,
      max: LIMITS.databaseConnections,
      onConnect: (client) => prepare(client),
    });
    // The pool drops an idle connection that breaks, and the next query opens another.
    this.pool.on("error", () => {});
  }

  readonly query: Query = (text, ...values) => this.run(this.pool, text, values);

  /** Commits if `work` resolves. Otherwise the connection is closed, which undoes it in whatever state it is. */
  async transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.pool.connect().catch(this.fail);
    const query: Query = (text, ...values) => this.run(client, text, values);
    try {
      await this.begin(client);
      const result = await work(query);
      await query("COMMIT");
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** A connection outside the pool, for LISTEN and for statements that may take as long as they need. */
  async session<T>(work: (query: Query, client: pg.Client) => Promise<T>, { isPatient = false } = {}): Promise<T> {
    const client = new pg.Client(isPatient ? { ...this.config, query_timeout: undefined } : this.config);
    try {
      await client
        .connect()
        .then(() => prepare(client))
        .catch(this.fail);
      return await work((text, ...values) => this.run(client, text, values), client);
    } finally {
      await client.end();
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  /** The schema changes under a running replica when another upgrades it, or an older dump is restored. */
  private async begin(client: pg.ClientBase): Promise<void> {
    const results = await client.query("BEGIN; SELECT FROM migrations").catch(this.fail);
    const version = (results as unknown as pg.QueryResult[])[1]?.rowCount ?? 0;
    if (version === MIGRATIONS.length) return;
    const isNewer = version > MIGRATIONS.length;
    throw new FleetmemError(
      "storage_failed",
      `${this.label} now has schema version ${version}, and this process writes version ${MIGRATIONS.length}.`,
      `${isNewer ? "Upgrade fleetmem on this machine and restart" : "Restart"} this replica. Edges keep their writes meanwhile.`,
      { reason: isNewer ? "newer" : "older" },
    );
  }

  private readonly fail = (error: unknown): never => {
    throw asDatabaseError(error, this.label);
  };

  /** A statement with values is prepared once on each connection. */
  private async run<Row>(on: pg.Pool | pg.ClientBase, text: string, values: unknown[]): Promise<Row[]> {
    if (values.length > 0 && !this.names.has(text)) this.names.set(text, `s${this.names.size}`);
    return (await on.query({ name: this.names.get(text), text, values }).catch(this.fail)).rows;
  }
}

async function prepare(client: pg.ClientBase): Promise<void> {
  // A connection that breaks between two statements fails the next one.
  client.on("error", () => {});
  await client.query(SESSION);
}

/** Runs one statement. Values are bound, never written into `text`. */
export type Query = <Row = never>(text: string, ...values: unknown[]) => Promise<Row[]>;
