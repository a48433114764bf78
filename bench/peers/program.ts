import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { cleanEnv, type RunOptions } from "../../scripts/fleet/processes.js";
import type { Asked, Written } from "../recall/corpus.js";

/** Each call says whether its answer was right. */
export interface Calls {
  remember(memory: Written): boolean | Promise<boolean>;
  recalls(asked: Asked): boolean | Promise<boolean>;
}

export interface Connection extends Calls {
  close(): Promise<void>;
}

export interface McpServer {
  /** Starts it over stdio, with the official SDK's client. */
  connect(): Promise<Connection>;
}

/** A memory program on a filled store of its own. Each of its own calls is a whole command. */
export interface Program extends Calls, McpServer {}

/** Enough of a memory to know it in a text that may be cut short. */
export const shows = (output: string, { text }: Asked): boolean => output.includes(text.slice(0, 40));

/** A binary with a home folder of its own. It inherits no variable but PATH, so no setting of the user's reaches it. */
export class Native {
  readonly env: RunOptions["env"];

  constructor(
    readonly path: string,
    readonly home: string,
    settings: Record<string, string> = {},
  ) {
    mkdirSync(home, { recursive: true });
    const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
    this.env = { ...unset, PATH: process.env.PATH, HOME: home, ...settings };
  }

  /** What the command prints. Throws if it fails. */
  run(args: string[], input?: string): string {
    return execFileSync(this.path, args, { env: cleanEnv(this.env), encoding: "utf8", stdio: "pipe", input });
  }
}
