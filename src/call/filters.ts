import { agentName, sessionName, type Workspace } from "../names.js";
import type { Filters } from "../records/filters.js";
import type { Call } from "./call.js";
import type { FilterInput } from "./fields.js";
import { letterCaseNotice } from "./filter-case.js";
import { noticeOf } from "./freshness.js";
import type { Uses } from "./parts.js";
import { parseTimeOrAgo } from "./times.js";

/** A caller that is confined to a subject sees memories about it, and nothing else. */
export function filtersOf(call: Call, input: FilterInput, nowMs: number): Filters {
  return {
    about: input.about === undefined ? call.about : call.subject(input.about),
    by: input.by === undefined ? undefined : agentName(input.by),
    tags: input.tag?.length ? input.tag : undefined,
    kind: call.about === undefined && input.kind !== "episode" ? input.kind : "memory",
    episodes: input.kind === undefined ? undefined : input.kind === "episode",
    session: input.inSession === undefined ? undefined : sessionName(input.inSession),
    since: input.since === undefined ? undefined : parseTimeOrAgo(input.since, nowMs, "start"),
    until: input.until === undefined ? undefined : parseTimeOrAgo(input.until, nowMs, "end"),
    pinned: input.pinned || undefined,
  };
}

/** For a read that found nothing. A confined caller learns of no other subject, or of its tags. */
export function nearMisses(
  { parts, about }: Call<Uses<"records" | "store">>,
  workspaces: readonly Workspace[],
  filters: Filters,
): { notice?: string } {
  const logs = parts.records.logsOf(workspaces);
  return about === undefined ? noticeOf(letterCaseNotice(parts.store, logs, filters)) : {};
}
