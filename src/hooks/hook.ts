import type { Caller } from "../call/call.js";
import type { OperationName, OutputOf } from "../catalog.js";
import type { Format, HookInput } from "./formats.js";
import type { HookNotes, Window } from "./notes.js";

export interface HookOptions {
  also: string[];
  capture: boolean;
  promptRecall: boolean;
  reminder: boolean;
  /** Passed on to the brief. */
  brief: object;
}

/** One run of one hook. */
export interface Hook {
  client: string;
  format: Format;
  input: HookInput;
  options: HookOptions;
  notes: HookNotes;
  /** Who and where the client is. Outside a repository, `auto` is the personal workspace. */
  caller(): Promise<Caller>;
  /** Undefined where the node is another machine's. */
  personal(): Promise<string | undefined>;
  /** False if it is certain, without opening the node, that there is no message or task. */
  mayHaveMail(): boolean;
  /** Opens the node, if it is not open yet. */
  open(): Promise<unknown>;
  call<Name extends OperationName>(name: Name, input: object, caller?: Caller): Promise<OutputOf<Name>>;
  /** How many bytes an answer takes as it is printed. */
  bytesOf(answer: object): number;
  /** Notes a failure that the hook has gone on without. */
  failed(error: unknown): void;
}

export function windowOf({ notes, input: { session } }: Hook): Window {
  return (session && notes.get("window", session)) || {};
}

/** False if it could not be noted. */
export function updateWindow(hook: Hook, change: Window): boolean {
  const { notes, input } = hook;
  try {
    if (input.session) notes.set("window", input.session, { startedAt: Date.now(), ...windowOf(hook), ...change });
    return input.session !== undefined;
  } catch (error) {
    hook.failed(error);
    return false;
  }
}

/** A memory that was revised is news again. */
export const markOf = ({ id, version }: { id: string; version: string }): string =>
  id.slice(0, 12) + version.slice(0, 8);

/** A task that has been claimed since is news again. */
export const mailMarkOf = ({ id, fence }: { id: string; fence?: number | null }): string =>
  `${id.slice(0, 12)}/${fence ?? ""}`;
