import { type BackendOptions, openBackend } from "../backend.js";
import type { Caller } from "../call/call.js";
import type { Backend, OperationName, OutputOf } from "../catalog.js";
import { DAY_MS } from "../limits.js";
import type { Output } from "./output/output.js";
import type { Declaration } from "./parsing/declaration.js";
import type { Flags } from "./parsing/parse.js";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** One run of one command: who is calling, the node that it calls, and where its output goes. */
export class Cli {
  readonly home: string | undefined;
  /** The URL of a hub's PostgreSQL database. */
  readonly store: string | undefined;
  /** Whether calls go to another node's API, as `openBackend` decides it. */
  readonly isThinClient: boolean;
  /** Whether the node is on this machine, with its database in its home. */
  readonly hasOwnDatabase: boolean;
  readonly caller: Caller;
  private keepAlive: NodeJS.Timeout | undefined;
  private opened: Promise<Backend> | undefined;

  constructor(
    readonly out: Output,
    /** Without what the environment adds. */
    readonly flags: Flags,
    private readonly kind: Declaration["kind"],
  ) {
    const { env } = process;
    this.home = flags.home || env.FLEETMEM_HOME;
    this.store = flags.store || env.FLEETMEM_STORE || undefined;
    this.isThinClient = !flags.home && !flags.store && Boolean(env.FLEETMEM_URL);
    this.hasOwnDatabase = this.store === undefined && !this.isThinClient;
    this.caller = {
      agent: flags.agent ?? env.FLEETMEM_AGENT,
      workspace: flags.workspace ?? env.FLEETMEM_WORKSPACE,
      session: flags.session ?? env.FLEETMEM_SESSION,
      subject: flags.subject ?? env.FLEETMEM_SUBJECT,
      local: flags.local,
    };
  }

  /** Opened on first use, with that use's options, and closed when the command ends. */
  backend(options: BackendOptions = {}): Promise<Backend> {
    this.opened ??= openBackend({ home: this.flags.home, store: this.flags.store, ...options });
    return this.opened;
  }

  async call<Name extends OperationName>(name: Name, input: object = {}, caller: Caller = {}): Promise<OutputOf<Name>> {
    // A subject typed on a read is passed on, to be refused. One from the environment is meant for writes.
    const subject = this.kind === "read" ? this.flags.subject : undefined;
    return (await this.backend()).call(name, subject ? { ...input, subject } : input, { ...this.caller, ...caller });
  }

  /** For a command that makes no other call. */
  async callOnce<Name extends OperationName>(name: Name, input: object): Promise<OutputOf<Name>> {
    await this.backend({ role: "one-shot" });
    return this.call(name, input);
  }

  /** For a command that runs until it is told to stop. A second signal ends the process at once. */
  stopSignal(): AbortSignal {
    const stop = new AbortController();
    // Signal handlers alone do not keep a process alive.
    this.keepAlive = setInterval(() => {}, DAY_MS);
    const onSignal = (): void => {
      clearInterval(this.keepAlive);
      for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
      stop.abort();
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
    return stop.signal;
  }

  async close(): Promise<void> {
    clearInterval(this.keepAlive);
    await (await this.opened?.catch(() => undefined))?.close();
  }
}
