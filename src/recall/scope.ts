import type { RecordKind } from "../records/content.js";
import { type Condition, conditionOf, type Filters } from "../records/filters.js";
import type { Store } from "../store/store.js";
import { decodeTrace, type Trace } from "./trace.js";

/** What ranking knows of a record. */
export interface Candidate {
  ref: number;
  log: number;
  id: string;
  kind: RecordKind;
  session: string;
  subject: string;
  at: number;
  trace: Trace;
}

/** The refs around a record in its session, nearest first. */
export interface Surroundings {
  before: number[];
  after: number[];
}

/** How many records on each side give context: the other speaker's turn, and the same speaker's. */
export const REACH = 2;

type CandidateRow = [number, number, string, RecordKind, string, string, number, Buffer];

const beside = (side: "<" | ">", order: string): string => `(
  SELECT json_group_array(ref) FROM (
    SELECT n.ref FROM records n INDEXED BY records_by_session
    WHERE n.log = r.log AND n.session = r.session AND n.live = 1 AND n.born ${side}= r.born
      AND (n.born ${side} r.born OR (n.id, n.kind) ${side} (r.id, r.kind))
    ORDER BY n.born ${order}, n.id ${order}, n.kind ${order} LIMIT ${REACH}))`;

const SURROUNDINGS = `
  SELECT json_group_array(json_object('before', json(${beside("<", "DESC")}), 'after', json(${beside(">", "ASC")})))
  FROM json_each(?) j CROSS JOIN records r ON r.ref = j.value`;

/** The records that one recall may return: those of its workspaces that pass its filters. */
export class Scope {
  private readonly conditions: Condition[];
  private readonly sql: string;
  private readonly values: Condition["values"];

  constructor(
    private readonly store: Store,
    readonly logs: readonly number[],
    private readonly filters: Filters,
    private readonly nowMs: number,
  ) {
    this.conditions = logs.map((log) => conditionOf(log, filters, nowMs));
    this.sql = this.conditions.map(({ sql }) => `(${sql})`).join(" OR ");
    this.values = this.conditions.flatMap(({ values }) => values);
  }

  /** The part of this scope that happened from `since` to `until`, both included. */
  during(since: number, until: number): Scope {
    const filters = {
      ...this.filters,
      since: Math.max(since, this.filters.since ?? since),
      until: Math.min(until, this.filters.until ?? until),
    };
    return new Scope(this.store, this.logs, filters, this.nowMs);
  }

  /** Those of `refs` that are in scope, in the same order. */
  keep(refs: readonly number[]): number[] {
    return this.refs(`SELECT r.ref ${this.among()}`, JSON.stringify(refs), this.values);
  }

  /** Those of `refs` that are in scope and have the lowest ids. */
  firstById(refs: readonly number[], count: number): number[] {
    return this.refs(`SELECT r.ref ${this.among()} ORDER BY r.id LIMIT ?`, JSON.stringify(refs), this.values, count);
  }

  /** Those of `refs` that are in scope, in the same order. */
  candidates(refs: readonly number[]): Candidate[] {
    if (refs.length === 0) return [];
    const trace = "(SELECT trace FROM text_traces WHERE ref = r.ref)";
    return this.store
      .sql<CandidateRow>(`SELECT r.ref, r.log, hex(r.id), r.kind, r.session, r.subject, r.at, ${trace} ${this.among()}`)
      .raw()
      .all(JSON.stringify(refs), this.values)
      .map(([ref, log, id, kind, session, subject, at, bytes]) => {
        return { ref, log, id: id.toLowerCase(), kind, session, subject, at, trace: decodeTrace(bytes) };
      });
  }

  /** Every ref in scope, if an index can list them and there are fewer than `count`. */
  listed(count: number): Set<number> | undefined {
    const { about, kind, since, until, pinned } = this.filters;
    const isIndexed = (about ?? since ?? until) !== undefined || pinned || (kind !== undefined && kind !== "memory");
    if (!isIndexed) return undefined;
    const refs = this.conditions.flatMap(({ sql, values }) =>
      this.refs(`SELECT r.ref FROM records r WHERE ${sql} LIMIT ?`, values, count),
    );
    return refs.length < count ? new Set(refs) : undefined;
  }

  /** The newest `count` records of each workspace. */
  newest(count: number): Candidate[] {
    const order = "ORDER BY r.at DESC, r.born DESC, r.id LIMIT ?";
    return this.candidates(
      this.conditions.flatMap(({ sql, values }) =>
        this.refs(`SELECT r.ref FROM records r WHERE ${sql} ${order}`, values, count),
      ),
    );
  }

  /** For each of `refs`, in order. The neighbours themselves may be out of scope. */
  surroundings(refs: readonly number[]): Surroundings[] {
    return JSON.parse(this.store.sql<string>(SURROUNDINGS).pluck().get(JSON.stringify(refs)) as string);
  }

  private among(): string {
    return `FROM json_each(?) j CROSS JOIN records r NOT INDEXED ON r.ref = j.value WHERE ${this.sql}`;
  }

  /** One JSON array crosses from SQLite to JavaScript much faster than a row for each ref. */
  private refs(select: string, ...values: unknown[]): number[] {
    const statement = this.store.sql<string>(`SELECT json_group_array(ref) FROM (${select})`);
    return JSON.parse(statement.pluck().get(...values) as string);
  }
}
