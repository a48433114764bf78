import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { normalized } from "../../unicode.js";

const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/u;

/** Why a path could not name a file inside a mirror's folder. Undefined if it could. */
export function pathFault(path: string): string | undefined {
  const parts = path.split("/");
  if (path.length > LIMITS.pathChars) return `is longer than ${LIMITS.pathChars} characters`;
  if (UNPRINTABLE.test(path)) return "has a control character";
  if (path.includes("\\")) return 'has a "\\"';
  if (/^(\/|[a-z]:|~\/)/i.test(path)) return "is absolute";
  if (parts.includes("..")) return 'has a ".."';
  if (parts.some((part) => part.trim() === "")) return "has an empty part";
  // Hidden names are where tools keep what they obey, such as .git/config.
  if (parts.some((part) => part.startsWith("."))) return 'has a part that starts with "."';
  if (parts.some((part) => Buffer.byteLength(part) > LIMITS.pathPartBytes)) {
    return `has a part of over ${LIMITS.pathPartBytes} bytes`;
  }
  return undefined;
}

/** Permanent, since a document's id is derived from its path: trim, drop a leading "./", then NFC. */
export function documentPath(typed: string): string {
  const path = normalized(typed.trim().replace(/^(\.\/)+/, ""), "NFC");
  const fault = pathFault(path);
  if (!fault) return path;
  throw new FleetmemError(
    path.length > LIMITS.pathChars ? "too_large" : "invalid_input",
    `The path ${JSON.stringify(typed.slice(0, 80))} ${fault}.`,
    'Use a relative path with "/" between its parts, such as active/now.md.',
  );
}

/** Equal for paths that some file system takes for one file. */
export function foldPath(path: string): string {
  return normalized(path.toUpperCase().toLowerCase(), "NFC");
}
