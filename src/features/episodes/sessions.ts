import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import type { Workspace } from "../../names.js";
import { conditionOf } from "../../records/filters.js";
import { listingOf } from "../../records/record.js";
import { episodeSources } from "../recall/episodes.js";
import { shortened, type Turn, turnOf } from "./turn.js";

export function sessionSchema() {
  return z.object({
    session: z.string(),
    agent: z.string(),
    /** Where its episodes are. */
    workspace: z.string(),
    startedAt: z.string(),
    endedAt: z.string(),
    turns: z.number(),
    summary: z.string().describe("How it began, and where it stopped"),
  });
}

export type Session = Infer<typeof sessionSchema>;

interface SessionRow {
  log: number;
  session: string;
  startedAt: number;
  endedAt: number;
  turns: number;
}

/** The latest so many turns of a session are read. */
const TURNS_READ = 10;
const SHOWN = { began: 160, asked: 200, answered: 420, files: 8 };
/** A last turn that is shorter, such as "thanks", does not say where the work stopped. */
const TELLING_CHARS = 100;

/** `latest` has the last turn first. */
function summaryOf(first: Turn, latest: readonly Turn[], turns: number): string {
  const telling = latest.findIndex(({ asked, answered, files }) => files || (asked + answered).length >= TELLING_CHARS);
  const last = latest.filter((_, index) => index === 0 || index === telling).reverse();
  const files = [...new Set(latest.flatMap((turn) => turn.files ?? []))];
  const more = files.length > SHOWN.files ? " and more" : "";
  const place = [
    latest[0]?.branch && `Branch: ${latest[0].branch}.`,
    files.length > 0 && `Changed: ${files.slice(0, SHOWN.files).join(", ")}${more}`,
  ];
  return [
    turns > Math.max(telling, 0) + 1 && first.asked && `Began with: ${shortened(first.asked, SHOWN.began)}`,
    ...last.flatMap(({ asked, answered }) => [
      asked && `Asked: ${shortened(asked, SHOWN.asked)}`,
      answered && `Answered: ${shortened(answered, SHOWN.answered)}`,
    ]),
    place.filter(Boolean).join(" "),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The latest sessions of the first workspace, from the episodes in all. Call it inside one `store.read`. */
export function latestSessions(
  parts: Uses<"membership" | "records" | "store">,
  workspaces: readonly Workspace[],
  limit: number,
  nowMs: number,
): Session[] {
  const { store, records } = parts;
  const rows = episodeSources(parts, workspaces, {}).flatMap(({ logs, filters }) =>
    logs.flatMap((log) => {
      const { sql, values } = conditionOf(log, filters, nowMs);
      return store
        .sql<SessionRow>(
          `SELECT r.log, r.session, min(r.at) AS startedAt, max(r.at) AS endedAt, count(*) AS turns
           FROM records r INDEXED BY records_episodes WHERE ${sql} GROUP BY r.session ORDER BY endedAt DESC LIMIT ?`,
        )
        .all(values, limit)
        .map((row) => ({ ...row, filters }));
    }),
  );
  return rows
    .sort((a, b) => b.endedAt - a.endedAt)
    .slice(0, limit)
    .flatMap(({ log, session, startedAt, endedAt, turns, filters }) => {
      const { sql, values } = conditionOf(log, { ...filters, session }, nowMs);
      const read = (order: string, count: number) =>
        store
          .values<[number]>(
            `SELECT r.ref FROM records r INDEXED BY records_by_session WHERE ${sql}
             ORDER BY r.at ${order}, r.born ${order} LIMIT ?`,
          )
          .all(values, count)
          .flatMap(([ref]) => records.load(ref) ?? []);
      const latest = read("DESC", TURNS_READ);
      const [first, ...said] = [...read("ASC", 1), ...latest].map((record) => turnOf(listingOf(record)?.text ?? ""));
      if (!first || !latest[0]) return [];
      const { agent, workspace } = latest[0];
      const times = { startedAt: isoTime(startedAt), endedAt: isoTime(endedAt) };
      return { session, agent, workspace, ...times, turns, summary: summaryOf(first, said, turns) };
    });
}
