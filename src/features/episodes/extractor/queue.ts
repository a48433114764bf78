import type { Clock } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import type { RecordId, Workspace } from "../../../names.js";
import { clearSetting, saveSetting, setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import { MEMORY } from "../../memory/kinds.js";
import { type ExtractorSettings, extractorOf, mayRead } from "./settings.js";

export interface QueuedEpisode {
  workspace: Workspace;
  id: RecordId;
  origin: "capture" | "hook";
}

export interface ExtractorReport {
  pending: number;
  failed: number;
  error: string | null;
  personal: ExtractorSettings["personal"];
}

export interface Failure {
  error: string;
  /** Set if the episode may be the cause, and not the server. */
  blamed: QueuedEpisode | undefined;
  retryAfterMs: number;
}

const IS_PENDING = `attempts < ${LIMITS.extractorAttempts}`;
const ONE = "workspace = ? AND episode = unhex(?)";
const COUNTS = `SELECT total(${IS_PENDING}), count(*) FROM extractions e
  CROSS JOIN logs l ON l.workspace = e.workspace
  CROSS JOIN records r ON r.log = l.id AND r.id = e.episode AND r.kind = ${MEMORY} WHERE r.live = 1`;

/**
 * The episodes that wait for the extractor, in the order written. A failure pauses them all, since a later turn can
 * replace an earlier one's fact only once that is stored. Call what writes inside a write transaction.
 */
export class ExtractionQueue {
  /** Whether this process has added any, and so must see that someone works on them. */
  hasAdded = false;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  /** Does nothing while the extractor is off, or may not read the workspace. */
  add(workspace: Workspace, episodes: readonly RecordId[], origin: QueuedEpisode["origin"]): void {
    const settings = extractorOf(this.store);
    if (!settings || !mayRead(this.store, settings, workspace)) return;
    const insert = this.store.sql(
      "INSERT OR IGNORE INTO extractions (workspace, episode, origin) VALUES (?, unhex(?), ?)",
    );
    for (const id of episodes) insert.run(workspace, id, origin);
    this.hasAdded = true;
  }

  first(): QueuedEpisode | undefined {
    const query = `SELECT workspace, lower(hex(episode)) AS id, origin FROM extractions WHERE ${IS_PENDING} ORDER BY seq LIMIT 1`;
    return this.store.sql<QueuedEpisode>(query).get();
  }

  /** Of the one that is furthest from done. */
  stateOf(workspace: Workspace, episodes: readonly RecordId[]): "pending" | "failed" | "done" {
    const query = this.store.values<[number]>(`SELECT ${IS_PENDING} FROM extractions WHERE ${ONE}`);
    const rows = episodes.flatMap((id) => query.get(workspace, id) ?? []);
    return rows.includes(1) ? "pending" : rows.length > 0 ? "failed" : "done";
  }

  /** How much longer the extractor is left alone, by every process. */
  pauseMs(): number {
    const leftMs = (setting(this.store, "extractorFailure")?.retryAt ?? 0) - this.clock.now();
    // A longer pause than any that is set means that the clock was put back.
    return leftMs > LIMITS.extractorPauseMaxMs ? 0 : Math.max(leftMs, 0);
  }

  /** False if it was no longer queued. */
  remove({ workspace, id }: QueuedEpisode): boolean {
    return this.store.sql(`DELETE FROM extractions WHERE ${ONE}`).run(workspace, id).changes > 0;
  }

  noteSuccess(): void {
    clearSetting(this.store, "extractorFailure");
  }

  noteFailure({ error, blamed, retryAfterMs }: Failure): void {
    const { store } = this;
    const inARow = setting(store, "extractorFailure")?.inARow ?? 0;
    const backoffMs = Math.min(LIMITS.extractorBackoffFirstMs * 2 ** inARow, LIMITS.extractorBackoffMaxMs);
    const pauseMs = Math.min(Math.max(backoffMs, retryAfterMs), LIMITS.extractorPauseMaxMs);
    saveSetting(store, "extractorFailure", { error, inARow: inARow + 1, retryAt: this.clock.now() + pauseMs });
    if (blamed)
      store.sql(`UPDATE extractions SET attempts = attempts + 1 WHERE ${ONE}`).run(blamed.workspace, blamed.id);
  }

  /** Ends any pause. */
  resume({ retriesFailed }: { retriesFailed: boolean }): void {
    const failure = setting(this.store, "extractorFailure");
    if (failure) saveSetting(this.store, "extractorFailure", { ...failure, inARow: 0, retryAt: 0 });
    if (retriesFailed) this.store.sql("UPDATE extractions SET attempts = 0").run();
  }

  clear(): void {
    this.store.sql("DELETE FROM extractions").run();
    this.noteSuccess();
  }

  report(): ExtractorReport {
    const [pending = 0, all = 0] = this.store.values<[number, number]>(COUNTS).get() ?? [];
    const error = setting(this.store, "extractorFailure")?.error ?? null;
    return { pending, failed: all - pending, error, personal: extractorOf(this.store)?.personal ?? "local" };
  }
}
