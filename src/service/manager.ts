/** One home's service. */
export interface Service {
  /** Letters, digits and hyphens, so that it is safe in any command or file name. */
  name: string;
  home: string;
}

export interface Launch {
  node: string;
  /** A private script that sets the variables which may be secret. */
  preload: string | undefined;
  /** The command's script, then its arguments. */
  words: string[];
  /** Variables that Node reads before any script runs. None is secret. */
  env: Record<string, string>;
}

/** A system's way to keep a user's program running. */
export interface Manager {
  name: "systemd" | "launchd" | "schtasks";
  /** The file that defines the service. */
  fileOf(service: Service): string;
  /** Throws, with a way forward, unless the manager answers for this user. */
  require(): void;
  /** Writes the definition, and starts the stopped service from it. Returns what its user should know. */
  install(service: Service, launch: Launch): string[];
  start(service: Service): void;
  /** Returns once it has ended. It may not have been running. */
  stop(service: Service): Promise<void>;
  /** Takes away a stopped service and its definition. */
  remove(service: Service): void;
  isRunning(service: Service): boolean;
  /** A command that shows its log, if it has one. */
  logsOf(service: Service): string | null;
}

/** Stands in each definition. A file without it is the user's own. */
export const SIGNATURE = "Written by fleetmem service install";

export function argvOf({ node, preload, words }: Launch): string[] {
  return [node, ...(preload ? ["--require", preload] : []), ...words];
}
