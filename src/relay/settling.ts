import { MEMORY } from "../features/memory/kinds.js";
import type { RecordId } from "../names.js";
import { digestTerm } from "../records/digest.js";
import { isPurged, supersedes } from "../records/fold.js";
import type { RecordKind, RecordRow, RecordState, Version } from "../records/model.js";
import { listingOf, stateOf } from "../records/record.js";

/** A version as the relay holds it: the fold's facts, and what has become of its body. */
export interface HeldVersion
  extends Pick<Version, "id" | "action" | "parents" | "time" | "owner" | "hasBody" | "content"> {
  position: number;
  index: number;
  superseded: boolean;
  /** Live, and its body is not here. */
  missing: boolean;
  /** Since when its body has not been live. */
  retiredAt: number | null;
  /** Only on the version that a live memory shows. */
  expiresAt: number | null;
  /** Live, and its body was collected for this expiry. */
  expiredAt: number | null;
}

export interface RecordKey {
  record: RecordId;
  kind: RecordKind;
}

/** What one record adds to its workspace's counts and digest. */
export interface Share {
  memories: number;
  conflicts: number;
  sum: bigint;
}

/** Who wrote a version, and where a node keeps it, change neither a record's heads nor its listing. */
function stateFrom({ record, kind }: RecordKey, versions: readonly HeldVersion[]): RecordState {
  return stateOf({ id: record, kind } as RecordRow, versions as unknown as Version[]);
}

export function shareOf(key: RecordKey, versions: readonly HeldVersion[]): Share {
  if (versions.length === 0) return { memories: 0, conflicts: 0, sum: 0n };
  const state = stateFrom(key, versions);
  return {
    memories: Number(key.kind === MEMORY && listingOf(state) !== undefined),
    conflicts: Number(state.conflicts.length > 0),
    sum: digestTerm(key.record, key.kind, state),
  };
}

/** The same versions, each with its body kept, wanted, retired or erased as the fold says. A new window starts at `sinceMs`. */
export function settle(key: RecordKey, versions: readonly HeldVersion[], sinceMs: number): HeldVersion[] {
  const state = stateFrom(key, versions);
  const named = new Set(versions.flatMap((version) => (supersedes(version.action) ? version.parents : [])));
  const live = new Set([...state.puts, ...state.appends].map((version) => version.id));
  const expiresAt = key.kind === MEMORY ? (listingOf(state)?.expiresAt ?? null) : null;
  return versions.map((version) => {
    const hasBody = version.hasBody && !isPurged(key.kind, version, state.purges);
    const isLacking = live.has(version.id) && !hasBody;
    return {
      ...version,
      hasBody,
      superseded: version.superseded || named.has(version.id),
      missing: isLacking && version.expiredAt === null,
      expiredAt: isLacking ? version.expiredAt : null,
      retiredAt: hasBody && !live.has(version.id) ? (version.retiredAt ?? sinceMs) : null,
      expiresAt: version.id === state.shown?.id ? expiresAt : null,
    };
  });
}
