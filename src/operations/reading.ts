import { distance } from "fastest-levenshtein";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { agentName, isSystemLog, type Workspace } from "../names.js";
import type { Filters } from "../records/filters.js";
import { type Freshness, freshnessOf } from "../sync/freshness.js";
import type { Call } from "./call.js";
import type { FilterInput } from "./fields.js";
import { parseMoment } from "./times.js";

export interface FreshnessReport {
  lastSyncAt: string | null;
  /** Null is infinite: there was no catch-up, or the clock has run backwards since. */
  stalenessSec: number | null;
  pending: number;
  needsReseed: boolean;
}

/** What every read adds to its result. */
export interface ReadReport {
  freshness: FreshnessReport;
  /** Set when the workspace has no records at all, which usually means a mistyped name. */
  notice?: string | undefined;
}

export interface ReadOptions {
  fresh?: boolean | undefined;
  purpose?: string | undefined;
}

const NEAR_MATCHES = 3;

export function reportFreshness({ lastSyncAt, stalenessSec, pending, needsReseed }: Freshness): FreshnessReport {
  return {
    lastSyncAt: lastSyncAt === null ? null : isoTime(lastSyncAt),
    stalenessSec: Number.isFinite(stalenessSec) ? stalenessSec : null,
    pending,
    needsReseed,
  };
}

function emptyNotice(call: Call, workspace: Workspace): { notice?: string } {
  const { frames } = call.parts;
  if (frames.logOf(workspace)?.position) return {};
  const near = frames
    .logs()
    .filter((row) => row.position > 0 && !isSystemLog(row.workspace) && call.maySee(row.workspace))
    .map(({ workspace: name }) => ({ name, edits: distance(name, workspace) }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.max(2, workspace.length / 3) || name.includes(workspace) || workspace.includes(name),
    )
    .sort((a, b) => a.edits - b.edits)
    .slice(0, NEAR_MATCHES);
  const suggestion = near.length > 0 ? ` Did you mean ${near.map(({ name }) => `"${name}"`).join(" or ")}?` : "";
  return { notice: `The workspace "${workspace}" has no records on this node.${suggestion}` };
}

/**
 * Every read goes through here: it catches up as far as the caller asked, runs `read` on one snapshot, and says how
 * stale the answer may be. A fresh read never falls back silently.
 */
export async function reading<Result extends object>(
  call: Call,
  workspaces: readonly [Workspace, ...Workspace[]],
  options: ReadOptions,
  read: (nowMs: number) => Result,
): Promise<Result & ReadReport> {
  const { parts, caller } = call;
  if (options.fresh && caller.local) {
    throw new FleetmemError(
      "invalid_input",
      "A fresh read needs the network, and a local one stays off it.",
      "Drop --fresh or --local.",
    );
  }
  if (options.fresh) {
    const catchUp = await parts.replication.catchUp(workspaces);
    if (!catchUp.reached) throw catchUp.error;
  } else if (!caller.local) await parts.replication.beforeRead();

  return parts.store.read(() => ({
    ...read(parts.clock.now()),
    freshness: reportFreshness(freshnessOf(parts, workspaces)),
    ...emptyNotice(call, workspaces[0]),
  }));
}

/** A caller that is confined to a subject sees memories about it, and nothing else. */
export function filtersOf(call: Call, input: FilterInput, nowMs: number): Filters {
  return {
    about: input.about === undefined ? call.about : call.subject(input.about),
    by: input.by === undefined ? undefined : agentName(input.by),
    tags: input.tag?.length ? input.tag : undefined,
    kind: call.about === undefined ? input.kind : "memory",
    since: input.since === undefined ? undefined : parseMoment(input.since, nowMs, "start"),
    until: input.until === undefined ? undefined : parseMoment(input.until, nowMs, "end"),
    pinned: input.pinned || undefined,
  };
}
