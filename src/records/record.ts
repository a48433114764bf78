import { ACTION } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import { isSameContent } from "./content.js";
import { fold } from "./fold.js";
import { definitionOf, isCumulative } from "./kinds.js";
import type { Listing, RecordKind, RecordRow, RecordState, Version } from "./model.js";

export function isRecordOf<K extends RecordKind>(record: RecordState, kind: K): record is RecordState & RecordState<K> {
  return record.kind === kind;
}

export function isEqual(a: Version, b: Version): boolean {
  if (!a.content || !b.content || a.owner !== b.owner) return false;
  // Each head is compared with every other, and most differ in their text.
  if ("text" in a.content && "text" in b.content && a.content.text !== b.content.text) return false;
  return isSameContent(a.content, b.content);
}

export function stateOf<K extends RecordKind>(row: RecordRow<K>, versions: readonly Version<K>[]): RecordState<K> {
  const folded = fold(row.kind, versions);
  const [shown] = folded.puts;
  let conflicts: Version<K>[] = [];
  if (shown && folded.heads.length > 1) {
    const puts = isCumulative(row.kind) ? [] : folded.puts;
    const distinct = puts.filter((put, index) => !puts.slice(0, index).some((other) => isEqual(put, other)));
    const rivals = distinct.slice(1).filter((put) => put.expiredAt == null);
    conflicts = [...rivals, ...folded.heads.filter((head) => head.action === ACTION.forget)];
  }
  // Every write and read comes through here, and V8 takes many times as long over `{ ...row, ...folded }`.
  const { ref, log, workspace, id, kind, born, agent, session } = row;
  const { forgotten, heads, puts, appends, purges } = folded;
  return {
    ref,
    log,
    workspace,
    id,
    kind,
    born,
    agent,
    session,
    forgotten,
    heads,
    puts,
    appends,
    purges,
    shown,
    conflicts,
  };
}

/** The version whose body a read starts from. */
export function mainVersionOf({ kind, shown, puts, appends }: RecordState): Version | undefined {
  return isCumulative(kind) ? puts.find((put) => put.content) : (shown ?? appends.find((append) => append.content));
}

/** Undefined if the record is forgotten or deleted, or the body that it would show is unavailable. */
export function listingOf(record: RecordState): Listing | undefined {
  const { appends } = record;
  const definition = definitionOf(record.kind);
  const main = mainVersionOf(record);
  if (!main?.content) return undefined;
  const { subject, text } = definition.describe(main.content);
  const own = definition.listing?.(main.content, record) ?? {};
  return {
    text: own.text ?? text ?? "",
    subject: own.subject ?? subject ?? "",
    at: own.at ?? epochMsOf(appends.reduce((time, append) => Math.max(time, append.time), main.time)),
    tags: own.tags ?? [],
    pinned: own.pinned ?? false,
    expiresAt: own.expiresAt ?? null,
    meta: own.meta,
    changedAt: own.changedAt ?? null,
    isEpisode: own.isEpisode ?? false,
    queues: own.queues ?? [],
    replaces: own.replaces?.filter((id) => /^[0-9a-f]{32}$/.test(id)) ?? [],
  };
}

/** What a version says. Null for a delete, or where its body is gone. */
export function textOf(kind: RecordKind, { content }: Version): string | null {
  return content ? definitionOf(kind).describe(content).text : null;
}
