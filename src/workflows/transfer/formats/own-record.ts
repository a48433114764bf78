import type { Identity } from "../../../call/call.js";
import { isJsonObject, jsonOrText } from "../../../json.js";
import { isPlaceholder } from "../../../names.js";
import { normalized } from "../../../unicode.js";
import { type Entry, type Fields, IDENTITY_FIELDS, isBlank, present } from "./entry.js";

const OWN_FIELDS = new Map<string, string>([
  ...["text", "tags", "meta", "at", "key", "pinned", ...IDENTITY_FIELDS].map((name) => [name, name] as const),
  ["tag", "tags"],
  ["pin", "pinned"],
  ["expiresat", "expiresAt"],
]);

const EXPORTED_FIELDS = new Set(["kind", "id", "updatedBy", "rivals", "replaces", "changedAt", "episode", "personal"]);

/** What `list --json` and `recall --json` print about a memory that is no part of it. */
const DERIVED_FIELDS = new Set([
  "version",
  "updatedAt",
  "conflicts",
  "score",
  "explain",
  "replacedBy",
  "newer",
  "copies",
]);

export function foldColumn(name: string): string {
  return normalized(name, "NFKC")
    .toLowerCase()
    .replace(/[\s_-]/g, "");
}

/** Our name for a field or column, whatever its letter case and spacing. */
export function ownFieldName(name: string): string | undefined {
  return OWN_FIELDS.get(name) ?? OWN_FIELDS.get(foldColumn(name));
}

const TIME_COLUMN = /^(created(at|on|time|date)?|date|timestamp)$/;

/**
 * Another program's record, with its text made of the named columns: the first as it is, and each other under its name.
 * Its usual column for the time is taken for ours.
 */
export function withText(record: Fields, textColumns: readonly string[]): Fields {
  if (textColumns.length === 0) return record;
  const fields = Object.entries(present(record));
  const used = textColumns.map((column) => fields.find(([name]) => foldColumn(name) === foldColumn(column)));
  const parts = used.flatMap((field, index) => {
    const value = typeof field?.[1] === "object" ? JSON.stringify(field[1]) : String(field?.[1]);
    return field ? (index === 0 ? value : `${field[0]}: ${value}`) : [];
  });
  const dated = fields.some(([name]) => ownFieldName(name) === "at")
    ? undefined
    : fields.find(([name]) => TIME_COLUMN.test(foldColumn(name)));
  const rest = fields.flatMap((field) => {
    const own = ownFieldName(field[0]);
    if (used.includes(field) && (own ?? "text") === "text") return [];
    return [[field === dated ? "at" : own === "text" ? "other text" : field[0], field[1]]];
  });
  return { ...Object.fromEntries(rest), text: parts.join("\n") };
}

/** True for a record as `export` writes it. Other programs' files have fields named `kind` and `id` too. */
export function isExported(record: Fields): boolean {
  const { kind, id } = record;
  if (kind === "document") return typeof record.path === "string";
  if (kind === "decision") return typeof record.decision === "string";
  if (kind === "workspace") return record.text === undefined && typeof record.workspace === "string";
  if (kind === "task" && typeof record.title !== "string") return false;
  if ((kind === "task" || kind === "message") && typeof record.at !== "string") return false;
  return (
    ["memory", "proposal", "task", "message"].includes(String(kind)) &&
    typeof id === "string" &&
    /^[0-9a-f]{32}$/.test(id)
  );
}

/** Reads a record with our field names, from JSON or from a row. Whatever has no field of ours goes in `meta`. */
export function ownRecord(record: Fields, line: number): Entry {
  const exported = isExported(record);
  if (exported && record.kind !== "memory") return { line, fields: record };

  const fields: Fields = {};
  const others: [string, unknown][] = [];
  for (const name in record) {
    const value = record[name];
    const own = ownFieldName(name);
    if (own === undefined) {
      if (exported && EXPORTED_FIELDS.has(name)) fields[name] = value;
      else if (!exported || !DERIVED_FIELDS.has(name)) others.push([name, value]);
    } else if (!isBlank(value)) {
      if (own in fields) return { line, reason: `It has two fields named "${own}".` };
      fields[own] = typeof value === "number" && own !== "pinned" && own !== "text" ? String(value) : value;
    }
  }
  if (fields.text === undefined) return { line, reason: 'It has no "text".' };
  if (typeof fields.tags === "string") fields.tags = tagList(fields.tags);
  if (fields.pinned !== undefined)
    fields.pinned = TRUTH.get(String(fields.pinned).trim().toLowerCase()) ?? fields.pinned;
  if (typeof fields.meta === "string") fields.meta = jsonOrText(fields.meta);
  if (fields.meta !== undefined && !isJsonObject(fields.meta)) return { line, reason: '"meta" is not a JSON object.' };
  if (others.length > 0) fields.meta = mergedMeta(fields.meta, Object.fromEntries(others));
  return { line, fields };
}

const TRUTH = new Map([
  ...["true", "yes", "y", "x", "1"].map((word) => [word, true] as const),
  ...["false", "no", "n", "0"].map((word) => [word, false] as const),
]);

/** Tags in one cell: a JSON array, Python's spelling of a list, or words between commas, semicolons or bars. */
export function tagList(text: string): unknown[] {
  const parsed = jsonOrText(text);
  if (Array.isArray(parsed)) return parsed;
  return text
    .replace(/^\s*\[(.*)\]\s*$/s, "$1")
    .split(/[,;|\n]/)
    .map((tag) => tag.trim().replace(/^(['"])(.*)\1$/, "$2"))
    .filter((tag) => tag !== "");
}

/** A record's own metadata with its other fields. Where both have a name, the field's gets a "_" in front. */
export function mergedMeta(meta: unknown, others: Fields): Fields {
  const merged = new Map(Object.entries(isJsonObject(meta) ? meta : present({ metadata: meta })));
  for (const [name, value] of Object.entries(others)) {
    let free = name;
    while (merged.has(free) && merged.get(free) !== value) free = `_${free}`;
    merged.set(free, value);
  }
  return Object.fromEntries(merged);
}

/** The real names among another program's. Its "user" or "default" names nobody, so the importer is asked. */
export function realNames(names: Partial<Record<keyof Identity, unknown>>): Identity {
  const real = Object.entries(names).filter(
    ([, name]) => typeof name === "number" || (typeof name === "string" && !isPlaceholder(name)),
  );
  return Object.fromEntries(real.map(([field, name]) => [field, String(name)]));
}
