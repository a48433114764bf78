import { FleetmemError } from "./errors.js";
import { LIMITS } from "./limits.js";
import { normalized } from "./unicode.js";

declare const brand: unique symbol;
type Branded<T, Name> = T & { readonly [brand]: Name };

// Ids are lower-case hex in memory and on the wire, and bytes in frames and tables.
export type FrameId = Branded<string, "FrameId">;
export type RecordId = Branded<string, "RecordId">;
export type LogId = Branded<string, "LogId">;
export type Chain = Branded<string, "Chain">;
export type Fingerprint = Branded<string, "Fingerprint">;
/** Entry n of a log has position n; 0 is before the first. */
export type Position = Branded<number, "Position">;
export type Workspace = Branded<string, "Workspace">;
export type Agent = Branded<string, "Agent">;

/** Who writes a frame, and where. */
export interface Author {
  agent: Agent;
  workspace: Workspace;
  session: string;
}

const PLACEHOLDERS = new Set(["default", "anonymous", "unknown", "user", "null", "undefined"]);
const VARIABLE = /^\$[A-Z_][A-Z0-9_]*$|^%[A-Za-z_]\w*%$|^\{\{.*\}\}$/;
const CONTROL = /[\p{Cc}\p{Cs}\u2028\u2029]/u;

function isUnexpanded(name: string): boolean {
  // A pattern would look for the end from each "${" in turn.
  const opening = name.indexOf("${");
  return (opening >= 0 && name.includes("}", opening)) || VARIABLE.test(name);
}

/** True for what stands in for a name without being one: a blank, a placeholder or an unexpanded variable. */
export function isPlaceholder(name: string): boolean {
  const trimmed = name.trim();
  return trimmed === "" || PLACEHOLDERS.has(trimmed.toLowerCase()) || isUnexpanded(trimmed);
}

/** Permanent, since record ids are derived from folded names: trim, lower-case, then NFC. */
export function foldName(name: string): string {
  return normalized(name.trim().toLowerCase(), "NFC");
}

function checked(field: string, name: string, maxChars: number): string {
  if (isPlaceholder(name)) {
    throw new FleetmemError(
      "identity_required",
      `"${name}" is not a real ${field}.`,
      `Give the ${field} its own name.`,
    );
  }
  if (name.length > maxChars) {
    throw new FleetmemError("too_large", `The ${field} is longer than ${maxChars} characters.`, "Use a shorter name.");
  }
  if (CONTROL.test(name)) {
    throw new FleetmemError("invalid_input", `The ${field} has a control character.`, "Use printable characters only.");
  }
  return name;
}

export function agentName(name: string): Agent {
  return checked("agent", foldName(name), LIMITS.nameChars) as Agent;
}

export function workspaceName(name: string): Workspace {
  const folded = checked("workspace", foldName(name), LIMITS.nameChars);
  if (isSystemLog(folded)) {
    throw new FleetmemError("invalid_input", 'A workspace name cannot start with "~".', "Choose another name.");
  }
  return folded as Workspace;
}

export function nodeName(name: string): string {
  return checked("node name", foldName(name), LIMITS.nameChars);
}

export function sessionName(name: string): string {
  return checked("session", normalized(name.trim(), "NFC"), LIMITS.subjectChars);
}

/** Subjects keep their letter case. */
export function subjectName(name: string): string {
  return checked("subject", normalized(name.trim(), "NFC"), LIMITS.subjectChars);
}

/** System logs, such as a roster, replicate like workspaces but hold no records. */
export function isSystemLog(name: string): boolean {
  return name.startsWith("~");
}

/** True if `typed` is the version, or enough of its start. */
export function namesVersion(typed: string | undefined, version: string): boolean {
  return typed !== undefined && typed.length >= LIMITS.idPrefixChars && version.startsWith(typed.toLowerCase());
}

/** The start of an id or fingerprint, long enough to type back as a unique prefix. */
export function shortId(id: string): string {
  return id.slice(0, 12);
}
