import type { Store } from "../store/store.js";

/** A record, with what orders it alike on every node: when its text last changed, its first version's time, its id. */
export interface Statement {
  ref: number;
  changedAt: number;
  born: number;
  id: string;
}

const orderOf = (table: string): string => `coalesce(${table}.changed_at, ${table}.at), ${table}.born`;

/** The live, unexpired records `n` that name the record `r`. */
const CLAIMS = `replacements p CROSS JOIN records n ON n.ref = p.ref
  WHERE p.log = r.log AND p.replaced = r.id AND n.kind = r.kind AND n.ref <> r.ref AND n.live = 1
  AND (n.expires_at IS NULL OR n.expires_at > ?)`;
/** An older record can only have come to replace a newer one by a revision. */
const CLAIMS_ON = `SELECT n.ref, coalesce(n.changed_at, n.at) AS changedAt, n.born, lower(hex(n.id)) AS id
  FROM records r CROSS JOIN ${CLAIMS} AND r.ref = ? AND iif(n.at < r.at, coalesce(n.changed_at, n.at), n.at) <= ?`;
const STATEMENT =
  "SELECT ref, coalesce(changed_at, at) AS changedAt, born, lower(hex(id)) AS id FROM records WHERE ref = ?";

/** On `records r`: something names it. If not, there is no need to ask `Replacements`. */
export const IS_NAMED = "EXISTS (SELECT 1 FROM replacements p WHERE p.log = r.log AND p.replaced = r.id)";

/** On `records r`, given the time: a later record replaces it. Only `Replacements` can tell if an earlier one does. */
export const IS_REPLACED_BY_LATER = `EXISTS (SELECT 1 FROM ${CLAIMS} AND (${orderOf("n")}, n.id) > (${orderOf("r")}, r.id))`;

export function latestFirst(a: Statement, b: Statement): number {
  return b.changedAt - a.changedAt || b.born - a.born || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);
}

/**
 * Which memories and decisions have been replaced. It follows from the live records alone, so nodes agree, and
 * forgetting a replacement makes the old record current again. It lives for one read or write.
 */
export class Replacements {
  private readonly claims = new Map<number, Statement[]>();
  private readonly replacers = new Map<number, Statement[]>();

  constructor(
    private readonly store: Store,
    private readonly nowMs: number,
    /** What happened after this replaces nothing. */
    private readonly untilMs = Number.MAX_SAFE_INTEGER,
  ) {}

  /** The records that say that they replace this one, latest first. */
  claimsOn(ref: number): Statement[] {
    const claims =
      this.claims.get(ref) ?? this.store.sql<Statement>(CLAIMS_ON).all(this.nowMs, ref, this.untilMs).sort(latestFirst);
    this.claims.set(ref, claims);
    return claims;
  }

  /** Those that do replace it. Of records that replace each other in a circle, the latest stays current. */
  replacersOf(ref: number): Statement[] {
    const known = this.replacers.get(ref);
    if (known) return known;
    const claims = this.claimsOn(ref);
    const own = claims.length > 0 && this.store.sql<Statement>(STATEMENT).get(ref);
    if (!own) return [];
    const isEarlier = (other: Statement): boolean => latestFirst(own, other) < 0;
    const replacers = claims.filter((claim) => !isEarlier(claim) || !this.leadsTo(claim.ref, ref, isEarlier));
    this.replacers.set(ref, replacers);
    return replacers;
  }

  /** `isNamed` is `IS_NAMED`, where the caller has read it. It spares a query for most records. */
  isReplaced({ ref, isNamed = true }: { ref: number; isNamed?: boolean }): boolean {
    return isNamed && this.replacersOf(ref).length > 0;
  }

  /** The current records at the ends of the chains that replace this one, latest first. */
  currentOf(ref: number): Statement[] {
    const reached = new Map(this.replacersOf(ref).map((replacer) => [replacer.ref, replacer]));
    const current: Statement[] = [];
    for (const statement of reached.values()) {
      const next = this.replacersOf(statement.ref);
      if (next.length === 0) current.push(statement);
      for (const replacer of next) reached.set(replacer.ref, replacer);
    }
    return current.sort(latestFirst);
  }

  /** The live records that this one says it replaces. */
  namedBy(ref: number): number[] {
    const query = `SELECT r.ref FROM replacements p CROSS JOIN records r ON r.log = p.log AND r.id = p.replaced
      WHERE p.ref = ? AND r.live = 1`;
    return this.store.values<[number]>(query).all(ref).flat();
  }

  /** The record, and all that it replaces or that replace it, however indirectly. It stops soon after `most`. */
  chainOf(ref: number, most: number): number[] {
    const chain = new Set([ref]);
    for (const member of chain) {
      if (chain.size > most) break;
      for (const other of [...this.claimsOn(member).map((claim) => claim.ref), ...this.namedBy(member)])
        chain.add(other);
    }
    return [...chain];
  }

  /** The same as it stood at a time. */
  until(untilMs: number): Replacements {
    return new Replacements(this.store, this.nowMs, Math.min(untilMs, this.untilMs));
  }

  /** Whether `to` claims to replace `from`, itself or through a chain of records that pass the test. */
  leadsTo(from: number, to: number, mayPass: (statement: Statement) => boolean = () => true): boolean {
    const reached = new Set([from]);
    for (const ref of reached) {
      for (const claim of this.claimsOn(ref)) {
        if (claim.ref === to) return true;
        if (mayPass(claim)) reached.add(claim.ref);
      }
    }
    return false;
  }
}
