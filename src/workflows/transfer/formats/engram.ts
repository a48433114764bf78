import { hash } from "node:crypto";
import { type Entry, type Fields, isBlank, present } from "./entry.js";
import { realNames } from "./own-record.js";

export const ENGRAM_LIST = /"(?:sessions|observations|prompts)"\s*:\s*\[/;

export function isEngram(head: string): boolean {
  const [, first] = /^[^{]*\{\s*"(\w+)"/.exec(head) ?? [];
  const isEnvelope = ["version", "exported_at", "sessions", "observations", "prompts"].includes(first ?? "");
  return (
    isEnvelope &&
    /^[^{]*\{[^{]*(?:"exported_at"[^{]*"(?:sessions|observations)"|"(?:sessions|observations|prompts)"\s*:\s*\[\s*\{)/.test(
      head,
    )
  );
}

/** engram's times are SQLite's, which are in UTC and do not say so. */
const inUtc = (time: unknown): unknown => (/^[\d-]{10} [\d:]{8}$/.test(String(time)) ? `${time}Z` : time);

/** An observation, a session's summary, or a prompt. */
export function engramRecord(record: Fields, line: number): Entry[] {
  const { title, content, summary, project, session_id, created_at, started_at, deleted_at, ...others } =
    present(record);
  const omitted = (reason: string): Entry[] => [{ line, reason, isHarmless: true }];
  const isSession = "directory" in record;
  if (isSession && isBlank(summary)) return [];
  if (!isSession && !("title" in record || "type" in record))
    return omitted("It is a prompt, and not something remembered.");
  if (deleted_at) return omitted("It was deleted in engram.");
  const body = content ?? summary;
  const text = [title, body].filter((part) => !isBlank(part)).join(String(body).includes("\n") ? ":\n" : ": ");
  if (text === "") return [{ line, reason: 'It has no "content".' }];
  const essence = JSON.stringify(["engram", String(others.id), text]);
  const session = isSession ? others.id : session_id;
  // What engram keeps personal goes in as a personal record of an export would, and so never reaches a fleet.
  const privately = others.scope === "personal" && {
    kind: "memory",
    id: hash("sha256", essence).slice(0, 32),
    personal: true,
    workspace: "personal",
  };
  const fields = present({
    text,
    ...realNames({ session }),
    at: inUtc(created_at ?? started_at),
    meta: present({ ...others, project }),
    ...privately,
  });
  return [
    {
      line,
      fields,
      essence,
      likeness: others.id?.toString(),
      datedBy: "an observation",
      suggested: realNames({ subject: project ?? "engram", workspace: project }),
    },
  ];
}
