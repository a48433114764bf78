import { isoTime } from "../clock.js";
import { ACTION, type Action } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import type { Roster } from "../roster/roster.js";
import { definitionOf } from "./kinds.js";
import type { RecordState, Version } from "./model.js";
import { textOf } from "./record.js";
import type { Records } from "./records.js";

export type ActionName = keyof typeof ACTION;

export interface HistoryEntry {
  version: string;
  action: ActionName;
  /** Null for a forget or a purge, and where the text was collected, purged or has not arrived. */
  text: string | null;
  agent: string;
  session: string;
  /** The name of the node that signed it. */
  node: string;
  at: string;
  parents: string[];
  /** Whether it is a head. */
  current: boolean;
}

function actionName(action: Action): ActionName {
  return (Object.keys(ACTION) as ActionName[]).find((name) => ACTION[name] === action) ?? "put";
}

/** Every version of a record, oldest first. With `about`, what it said while it had another subject is left out. */
export function historyOf(records: Records, roster: Roster, record: RecordState, about?: string): HistoryEntry[] {
  const heads = new Set(record.heads.map((head) => head.id));
  const isVisible = ({ content }: Version): boolean =>
    about === undefined || !content || definitionOf(record.kind).describe(content).subject === about;
  return records
    .history(record)
    .reverse()
    .map((version) => ({
      version: version.id,
      action: actionName(version.action),
      text: isVisible(version) ? textOf(record.kind, version) : null,
      agent: version.agent,
      session: version.session,
      node: roster.nameOf(version.signer),
      at: isoTime(epochMsOf(version.time)),
      parents: [...version.parents],
      current: heads.has(version.id),
    }));
}
