import { type Condition, conditionOf, type Filters } from "../../../records/filters.js";
import type { RecordKind } from "../../../records/model.js";
import { IS_NAMED } from "../../../records/replacements.js";
import type { Store } from "../../../store/store.js";
import type { Trace } from "../words/trace.js";
import { partitionOf } from "./partition.js";

/** What ranking knows of a record. */
export interface Candidate {
  ref: number;
  log: number;
  id: string;
  kind: RecordKind;
  session: string;
  subject: string;
  at: number;
  /** When its text last changed, and the time of its first version. */
  changedAt: number;
  born: number;
  /** Some record says that it replaces this one. */
  isNamed: boolean;
  trace: Trace;
}

/** How many records on each side give context: the other speaker's turn, and the same speaker's. */
export const REACH = 2;

type CandidateRow = [
  number,
  number,
  string,
  RecordKind,
  string,
  string,
  number,
  number,
  number,
  number,
  number,
  string,
  string | null,
];

const CANDIDATE = `json_array(r.ref, r.log, lower(hex(r.id)), r.kind, r.session, r.subject, r.at,
  coalesce(r.changed_at, r.at), r.born, ${IS_NAMED}, t.length, t.marks, t.asked)`;

/** Refs with the times that order them, nearest first. One more is read than is used, to see a tie with it. */
type Side = [ref: number, born: number][];

const side = (comparison: string, order: string): string => `json((
  SELECT json_group_array(json_array(ref, born)) FROM (
    SELECT n.ref, n.born FROM records n INDEXED BY records_by_session
    WHERE n.log = r.log AND n.session = r.session AND n.live = 1 AND n.born ${comparison} r.born
    ORDER BY n.born ${order} LIMIT ${REACH + 1})))`;

const SIDES = `
  SELECT json_group_array(json_array(${side("<", "DESC")}, ${side(">", "ASC")}))
  FROM json_each(?) j CROSS JOIN records r ON r.ref = j.value`;

/** Records that two nodes wrote to one session at the same instant have no order, and so are nobody's neighbours. */
function ordered(records: Side): (number | undefined)[] {
  const isTied = (born: number): boolean => records.filter((other) => other[1] === born).length > 1;
  return records.slice(0, REACH).map(([ref, born]) => (isTied(born) ? undefined : ref));
}

/** The records that one recall may return: those of its workspaces that pass its filters. Episodes have scopes of their own. */
export class Scope {
  readonly partitions: readonly number[];
  private readonly conditions: Condition[];
  private readonly sql: string;
  private readonly values: Condition["values"];

  constructor(
    private readonly store: Store,
    private readonly logs: readonly number[],
    private readonly filters: Filters,
    private readonly nowMs: number,
  ) {
    const episodes = filters.episodes === true;
    this.partitions = logs.map((log) => partitionOf(log, episodes));
    this.conditions = logs.map((log) => conditionOf(log, { ...filters, episodes }, nowMs));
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

  /** Those of `refs` that are in scope and are the latest. */
  firstInTie(refs: readonly number[], count: number): number[] {
    return this.refs(
      `SELECT r.ref ${this.among()} ORDER BY coalesce(r.changed_at, r.at) DESC, r.born DESC, r.id DESC LIMIT ?`,
      JSON.stringify(refs),
      this.values,
      count,
    );
  }

  /** Those of `refs` that are in scope, in the same order. */
  candidates(refs: readonly number[]): Candidate[] {
    if (refs.length === 0) return [];
    const query = `SELECT json_group_array(${CANDIDATE}) ${this.among("CROSS JOIN text_traces t ON t.ref = r.ref")}`;
    return this.store
      .json<CandidateRow[]>(query, JSON.stringify(refs), this.values)
      .map(([ref, log, id, kind, session, subject, at, changedAt, born, named, length, marks, asked]) => {
        return {
          ref,
          log,
          id,
          kind,
          session,
          subject,
          at,
          changedAt,
          born,
          isNamed: named === 1,
          trace: { length, marks, asked },
        };
      });
  }

  /** Every ref in scope, if an index can list them and there are fewer than `count`. */
  listed(count: number): Set<number> | undefined {
    const { about, kind, since, until, pinned, session } = this.filters;
    const isIndexed =
      (about ?? session ?? since ?? until) !== undefined || pinned || (kind !== undefined && kind !== "memory");
    if (!isIndexed) return undefined;
    const refs = this.conditions.flatMap(({ sql, values }) =>
      this.refs(`SELECT r.ref FROM records r WHERE ${sql} LIMIT ?`, values, count),
    );
    return refs.length < count ? new Set(refs) : undefined;
  }

  /** The newest `count` records of each workspace, or the next after one with these times. */
  newest(count: number, before: [at: number, born: number] | [] = []): Candidate[] {
    const order = `${before.length > 0 ? "AND (r.at, r.born) < (?, ?)" : ""} ORDER BY r.at DESC, r.born DESC, r.id LIMIT ?`;
    return this.candidates(
      this.conditions.flatMap(({ sql, values }) =>
        this.refs(`SELECT r.ref FROM records r WHERE ${sql} ${order}`, values, before, count),
      ),
    );
  }

  /** Each of `refs` with the records before and after it in its session, in order. Those may be out of scope. */
  runsAround(refs: readonly number[]): (number | undefined)[][] {
    return this.store
      .json<[Side, Side][]>(SIDES, JSON.stringify(refs))
      .map(([before, after], place) => [...ordered(before).reverse(), refs[place], ...ordered(after)]);
  }

  private among(join = ""): string {
    return `FROM json_each(?) j CROSS JOIN records r NOT INDEXED ON r.ref = j.value ${join} WHERE ${this.sql}`;
  }

  private refs(select: string, ...values: unknown[]): number[] {
    return this.store.json(`SELECT json_group_array(ref) FROM (${select})`, ...values);
  }
}
