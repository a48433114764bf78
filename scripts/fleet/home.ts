import type { McpAgent } from "./mcp-client.js";
import {
  CLI,
  type Json,
  type Ran,
  type RunOptions,
  type Served,
  type Started,
  startCli,
  startServe,
} from "./processes.js";

/** Takes what must be done at the end, whatever happens before. */
export type Defer = (cleanUp: () => Promise<unknown>) => void;

/** One node's folder, and the processes that run on it. */
export class CliHome {
  readonly env: NonNullable<RunOptions["env"]>;

  constructor(
    readonly dir: string,
    env: RunOptions["env"],
    private readonly defer: Defer,
    readonly cli = CLI,
  ) {
    this.env = { FLEETMEM_HOME: dir, ...env };
  }

  start(args: readonly string[], options: RunOptions = {}): Started {
    return this.owned(startCli(args, { cli: this.cli, ...options, env: { ...this.env, ...options.env } }));
  }

  run(args: readonly string[], options: RunOptions = {}): Promise<Ran> {
    return this.start(args, { input: "", ...options }).exited;
  }

  /** The result under --json. Throws if the command fails. */
  async json(...args: string[]): Promise<Json> {
    const ran = await this.run([...args, "--json"]);
    if (ran.code !== 0) throw new Error(`fleetmem ${args.join(" ")} exited ${ran.code}: ${ran.stdout}${ran.stderr}`);
    return ran.json;
  }

  /** The error under --json, with its `exit` code. Throws if the command succeeds. */
  async error(...args: string[]): Promise<Json> {
    const ran = await this.run([...args, "--json"]);
    if (ran.code === 0) throw new Error(`fleetmem ${args.join(" ")} succeeded: ${ran.stdout}`);
    return { ...ran.json.error, exit: ran.code };
  }

  /** `serve`, once it is ready. Both ports are free ones on loopback, unless `args` name others. */
  serve(...args: string[]): Promise<Served> {
    return startServe(args, (words) => this.start(words));
  }

  /** A real MCP client on `fleetmem mcp ARGS`. */
  async mcp(...args: string[]): Promise<McpAgent> {
    const agent = await (await import("./mcp-client.js")).connectAgent(args, this.env, this.cli);
    this.defer(agent.close);
    return agent;
  }

  /** Joins the fleet of a home that is serving. */
  async join(hub: Pick<CliHome, "json">, name: string, ...invite: string[]): Promise<Json> {
    return this.json("join", (await hub.json("invite", ...invite)).token, "--name", name);
  }

  async digest(workspace: string): Promise<string | undefined> {
    return (await this.json("status")).workspaces.find(({ name }: Json) => name === workspace)?.digest;
  }

  private owned(started: Started): Started {
    this.defer(() => started.stop("SIGKILL"));
    return started;
  }
}

/** Makes one fleet of these homes, each serving with the others as its quorum peers. `signal` restarts them. */
export async function serveMesh(homes: readonly CliHome[], writes: number, signal?: NodeJS.Signals): Promise<Served[]> {
  const [founder, ...others] = homes;
  // The flags name every peer's port, so each node first starts once to be given a free one.
  const first = await Promise.all(homes.map((home) => home.serve()));
  for (const [index, home] of others.entries()) await home.join(founder as CliHome, `node-${index + 2}`);
  await Promise.all(others.map((home) => home.json("sync")));
  const restarts = homes.map(async (home, index) => {
    const own = first[index] as Served;
    const peers = first.filter((other) => other !== own).map((other) => other.listen);
    await own.stop(signal);
    return home.serve("--listen", own.listen, "--quorum-writes", String(writes), "--quorum-peers", peers.join(","));
  });
  return Promise.all(restarts);
}
