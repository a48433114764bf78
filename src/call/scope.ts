import { FleetmemError } from "../errors.js";
import { foldName, isPlaceholder, subjectName } from "../names.js";

/** What a token, a handle or an MCP server confines its caller to. */
export interface Scope {
  /** Null for all. */
  workspaces: readonly string[] | null;
  /** "All" then leaves out the personal workspaces: the bearer of a token may be anyone. */
  sparesPersonal?: boolean | undefined;
  /** Those workspaces, as they are when the call starts. */
  spared?: readonly string[] | undefined;
  readOnly?: boolean | undefined;
  /** The one subject that the caller may read and write. */
  about?: string | undefined;
  /** Credentials are refused even if the caller says to allow them. */
  refusesSecrets?: boolean | undefined;
}

export function confinedTo(about: string, hint: string): FleetmemError {
  return new FleetmemError("forbidden", `This caller is confined to the subject "${about}".`, hint);
}

/** The subject that `source` confines a caller to. A missing user id must never come to mean every user. */
export function confiningSubject(given: unknown, source: string): string {
  if (typeof given === "string" && !isPlaceholder(given)) return subjectName(given);
  if (typeof given !== "string" && given !== null && given !== undefined) {
    throw new FleetmemError("invalid_input", `${source} must be a string.`, "Give the subject's name or id as text.");
  }
  throw new FleetmemError(
    "identity_required",
    `${source} is ${JSON.stringify(given)}, which names no subject.`,
    "Give the subject to confine the caller to. To reach every subject, leave it out altogether.",
  );
}

/** What both scopes allow. Whoever holds a scope can narrow it, and never widen it. */
export function narrowed(held: Scope | undefined, asked: Partial<Scope> | undefined): Scope {
  const about = asked?.about === undefined ? held?.about : confiningSubject(asked.about, '"about"');
  if (held?.about !== undefined && about !== held.about) throw confinedTo(held.about, "Use that subject.");
  const wanted = asked?.workspaces?.map(foldName);
  return {
    workspaces: held?.workspaces?.filter((name) => wanted?.includes(name) ?? true) ?? wanted ?? null,
    sparesPersonal: held?.sparesPersonal,
    readOnly: held?.readOnly || asked?.readOnly,
    about,
    refusesSecrets: held?.refusesSecrets || asked?.refusesSecrets,
  };
}
