import type { Identity } from "../../../call/call.js";
import { isShallow } from "../../../json.js";
import { LIMITS } from "../../../limits.js";

export const IMPORT_FORMATS = [
  "jsonl",
  "csv",
  "server-memory",
  "mem0",
  "ai-memory",
  "engram",
  "markdown",
  "claude-code",
  "codex",
  "gemini",
] as const;
export type ImportFormat = (typeof IMPORT_FORMATS)[number];

export const IDENTITY_FIELDS = ["agent", "subject", "workspace", "session"] as const;

export type Fields = Record<string, unknown>;

/** A record under our field names, as far as its file tells it. Its values are checked when it is written. */
export interface Draft {
  line: number;
  fields: Fields;
  /** Identity that the file only suggests, such as a heading for a subject. What the user gives comes first. */
  suggested?: Identity;
  /** What tells a record without a key from others, where that is less than all of its fields. */
  essence?: string;
  /** What stays the same when it is moved, reformatted or edited at its source. Default: its subject and text. */
  likeness?: string | undefined;
  /** Set where `at` only dates the page, as in front matter. One that is no date then costs a warning, not the record. */
  datedBy?: string;
  /** Equal records are told apart within their file alone, so that other files change no key. */
  isCountedByFile?: boolean;
  former?: Former | undefined;
  /** It is no record, and only stands for its `former`. */
  isLeftover?: boolean;
}

/** What release 1 made of the same part of a file. */
export interface Former {
  essence: string;
  /** The subject that the file suggested. */
  subject: string | undefined;
}

export interface Skip {
  line: number;
  reason: string;
  /** Set when a folder is imported. */
  file?: string;
}

/** A skip as a reader gives it. The code is `invalid_input` unless it says otherwise. */
export type Refused = Skip & {
  code?: "too_large";
  /** It was understood, and holds nothing to remember. Any other skip may hide a record. */
  isHarmless?: boolean;
};

export type Entry = Draft | Refused;

/** What every reader of one file is given. */
export interface Reading {
  /** Why this stretch of the file cannot be trusted as text, if it cannot. */
  damage(text: string): string | undefined;
  warn(message: string): void;
  nowMs: number;
  /** The columns that hold the text, where none is named "text". */
  textColumns: readonly string[];
}

export function isSkip<T extends object>(entry: T | Skip): entry is Skip {
  return "reason" in entry;
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

/** The fields that have a value. */
export function present(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isBlank(value)));
}

/** A value from the file, short enough for a message. */
export function quoted(value: unknown): string {
  const text = typeof value === "string" ? value : typeof value === "object" ? "…" : String(value);
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** Why a record is too deep to look into safely, if it is. It allows for the levels around a rival's `meta`. */
export function nestingFault(record: Fields): string | undefined {
  return isShallow(record, LIMITS.metaDepth + 3)
    ? undefined
    : `It is nested more than ${LIMITS.metaDepth} levels deep.`;
}
