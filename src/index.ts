import { type BackendOptions, openBackend } from "./backend.js";
import type { Caller, Identity } from "./call/call.js";
import { warnOfUnknownOptions } from "./call/options.js";
import { confiningSubject, narrowed } from "./call/scope.js";
import type { Backend } from "./catalog.js";
import { type InputOf, OPERATION_NAMES, type OperationName, type OutputOf } from "./catalog.js";
import type { ReadOptions } from "./workflows/transfer/formats/read.js";
import type { Source } from "./workflows/transfer/formats/source.js";
import type { ImportOptions, ImportResult } from "./workflows/transfer/import.js";

export { type ErrorCode, FleetmemError } from "./errors.js";
export type { Conflict, Memory } from "./records/report.js";
export type { Identity, ImportResult, InputOf, OperationName, OutputOf };

export type OpenOptions = Pick<BackendOptions, "home" | "url" | "token" | "worker">;

type Method<Name extends OperationName> =
  Record<string, never> extends InputOf<Name>
    ? (input?: InputOf<Name>) => Promise<OutputOf<Name>>
    : (input: InputOf<Name>) => Promise<OutputOf<Name>>;

/** One method for each operation. Each takes and returns the fields that `--json` shows. */
export type Operations = { [Name in OperationName]: Method<Name> };

export interface AsOptions extends Identity {
  /** Confines the handle, and each one made from it, to memories about this subject. A blank is refused. */
  about?: string;
  /** Who "the user" is, as a subject. */
  user?: string | undefined;
  /** Keeps every call off the network. */
  local?: boolean | undefined;
}

export type ImportFileOptions = ReadOptions &
  Pick<InputOf<"import">, "dryRun" | "allowSecret"> &
  Pick<ImportOptions, "sync" | "force">;

export interface Handle extends Operations {
  /** The subject that `as({ about })` confined this handle to. */
  readonly about?: string | undefined;
  /** The `home` that `open` was given. */
  readonly home?: string | undefined;
  /** Imports a file, a folder or a stream of bytes. It is read in this process, also by a thin client. */
  importFile(source: Source, options?: ImportFileOptions): Promise<ImportResult>;
  /** The same node, with this identity laid over the handle's own. */
  as(identity: AsOptions): Handle;
}

export interface Fleetmem extends Handle {
  /** Finishes the calls under way, gives unsent writes one bounded chance to leave, and closes the node. */
  close(): Promise<void>;
}

const OPEN_OPTIONS = ["home", "url", "token", "worker"];
const AS_OPTIONS = ["agent", "workspace", "session", "subject", "about", "user", "local"];
const IMPORT_OPTIONS = [
  "format",
  "encoding",
  "dateOrder",
  "timezone",
  "textColumns",
  "dryRun",
  "allowSecret",
  "sync",
  "force",
];

/** Names are replaced, and a scope is only ever narrowed. The framework adapters pass a scope of their own. */
function mergedCaller(held: Caller, options: AsOptions & Pick<Caller, "scope">): Caller {
  warnOfUnknownOptions("as()", options, AS_OPTIONS, ["scope"]);
  const { about, scope: asked, ...names } = options;
  let scope = asked ? narrowed(held.scope, asked) : held.scope;
  // `about: undefined` is most often a user id that is missing, so the key counts and not its value.
  if ("about" in options) scope = narrowed(scope, { about: confiningSubject(about, '"about"') });
  return { ...held, ...names, scope };
}

function handleOf(backend: Backend, home: string | undefined, caller: Caller): Handle {
  const methods = OPERATION_NAMES.map((name) => [name, (input: unknown) => backend.call(name, input, caller)]);
  return {
    ...(Object.fromEntries(methods) as Operations),
    about: caller.scope?.about,
    home,
    async importFile(source, given = {}) {
      warnOfUnknownOptions("importFile()", given, IMPORT_OPTIONS, ["onProgress"]);
      const { importThrough } = await import("./workflows/transfer/import-calls.js");
      const call = (name: OperationName, input: object, own: Caller) =>
        backend.call(name, input, { ...caller, ...own });
      return importThrough(call, source, { ...given, identity: caller, home });
    },
    as: (identity) => handleOf(backend, home, mergedCaller(caller, identity ?? {})),
  };
}

/** Opens a node, creating its home on first use. It syncs in the background, without keeping the process alive. */
export async function open(options: OpenOptions = {}): Promise<Fleetmem> {
  warnOfUnknownOptions("open()", options, OPEN_OPTIONS, ["store"]);
  const { home, url, token, store, worker = true }: BackendOptions = options;
  const backend = await openBackend({ home, url, token, store, worker });
  return { ...handleOf(backend, home, {}), close: () => backend.close() };
}
