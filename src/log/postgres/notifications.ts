import { type Cancel, type Clock, jittered, type Random } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Workspace } from "../../names.js";
import { batching } from "./batching.js";
import type { Query } from "./database.js";
import { type Database, escapeName, unescapeName } from "./database.js";

const CHANNEL = "fleetmem";
const SENDER_BYTES = 8;

/** Tells every replica that a log has grown. LISTEN/NOTIFY is only a hint, so the heads are also read on a timer. */
export class Notifications {
  private readonly listeners = new Set<(workspace: Workspace) => void>();
  private readonly sender: string;
  private readonly send: (workspace: Workspace) => Promise<unknown>;
  private sent: Promise<unknown> = Promise.resolve();
  private following: Promise<void> | undefined;
  private wake: Cancel = () => {};
  private marks = new Map<string, string>();

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {
    this.sender = random(SENDER_BYTES).toString("hex");
    // Apart from the append: a transaction that notifies takes a lock on the whole server until it is on disk.
    this.send = batching(clock, (workspaces: Workspace[]) =>
      database.query(
        `SELECT set_config('synchronous_commit', 'off', true), pg_notify('${CHANNEL}', $1 || name)
         FROM json_array_elements_text($2) AS name`,
        this.sender,
        JSON.stringify([...new Set(workspaces)].map(escapeName)),
      ),
    );
  }

  /** Call it after the commit. */
  announce(workspace: Workspace): void {
    this.tell(workspace);
    this.sent = this.send(workspace).catch(() => {});
  }

  watch(listener: (workspace: Workspace) => void): Cancel {
    this.listeners.add(listener);
    this.following ??= this.follow();
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size === 0) this.wake();
    };
  }

  async close(): Promise<void> {
    this.listeners.clear();
    this.wake();
    await Promise.all([this.following, this.sent]);
  }

  private tell(workspace: Workspace): void {
    for (const listener of [...this.listeners]) listener(workspace);
  }

  private async follow(): Promise<void> {
    while (this.listeners.size > 0) {
      try {
        await this.database.session(async (query, client) => {
          client.on("error", () => this.wake()).on("notification", ({ payload = "" }) => this.hear(payload));
          await query("SET application_name = 'fleetmem listener'");
          await query(`LISTEN ${CHANNEL}`);
          // The sweep also proves the connection, and after a break it finds what was missed.
          while (this.listeners.size > 0) await this.sweep(query).then(() => this.rest(LIMITS.headSweepMs));
        });
      } catch {
        await this.rest(jittered(this.random, LIMITS.listenRetryMs));
      }
    }
    this.following = undefined;
  }

  private hear(payload: string): void {
    try {
      if (!payload.startsWith(this.sender)) this.tell(unescapeName(payload.slice(this.sender.length)));
    } catch {
      // Anyone with access to the database can notify, and what names no workspace is no hint.
    }
  }

  private async sweep(query: Query): Promise<void> {
    const rows = await query<{ workspace: string; mark: string }>(
      "SELECT workspace, encode(log_id || chain, 'base64') AS mark FROM logs",
    );
    const before = this.marks;
    this.marks = new Map(rows.map(({ workspace, mark }) => [workspace, mark]));
    for (const { workspace, mark } of rows) if (before.get(workspace) !== mark) this.tell(unescapeName(workspace));
  }

  private rest(delayMs: number): Promise<void> {
    if (this.listeners.size === 0) return Promise.resolve();
    return new Promise((resolve) => {
      const cancel = this.clock.after(delayMs, resolve, { background: true });
      this.wake = () => {
        cancel();
        resolve();
      };
    });
  }
}
