import { resolveWorkspace } from "./call/projects/auto-workspace.js";
import type { Backend } from "./catalog.js";
import type { NodeOptions } from "./node.js";
import { readAddress } from "./resident/address.js";
import { locateHome } from "./store/home.js";
import type { NodeFindings } from "./workflows/preflight/caller-side.js";

export interface BackendOptions extends Pick<NodeOptions, "patienceMs" | "skipsUpkeep"> {
  /** Default: FLEETMEM_HOME, else ~/.fleetmem. */
  home?: string | undefined;
  /** Another node's API, to use instead of a home. Default: FLEETMEM_URL, unless `home` is given. */
  url?: string | undefined;
  /** Default: FLEETMEM_TOKEN. */
  token?: string | undefined;
  /** The postgres:// URL of a hub to administer, whose key is in the home. Default: FLEETMEM_STORE. */
  store?: string | undefined;
  /** Whether this process offers to sync in the background. */
  worker?: boolean | undefined;
  /** A `one-shot` process makes a few calls and ends. It asks the home's `resident`, if there is one. */
  role?: "one-shot" | "resident" | undefined;
}

/** `auto` names the repository that the caller is in, so it is resolved here, before a call can leave the process. */
function withAutoWorkspace(backend: Backend, home: string | undefined): Backend {
  const resolved = new Map<string, string>();
  const resolve = (name: string): string => {
    const workspace = resolved.get(name) ?? resolveWorkspace(name, process.cwd(), { home });
    if (workspace !== name) resolved.set(name, workspace);
    return workspace;
  };
  return {
    call: async (name, input, caller) =>
      backend.call(
        name,
        input,
        typeof caller.workspace === "string" ? { ...caller, workspace: resolve(caller.workspace) } : caller,
      ),
    close: () => backend.close(),
  };
}

/** The preflight's repository is the caller's too. A server must hand its remote callers a node, never this. */
function withOwnRepository(backend: Backend): Backend {
  return {
    async call(name, input, caller) {
      const given = input ?? {};
      const isScan = (name === "preflight" || name === "brief") && typeof given === "object" && !Array.isArray(given);
      if (!isScan) return backend.call(name, input, caller);
      const { withRepository } = await import("./workflows/preflight/caller-side.js");
      const ask = (rest: object): Promise<NodeFindings> => backend.call<"preflight" | "brief">(name, rest, caller);
      return withRepository(name, { ...given }, caller.agent, ask) as Promise<never>;
    },
    close: () => backend.close(),
  };
}

async function openOwnNode({ role, ...options }: BackendOptions): Promise<Backend> {
  if (role === "one-shot") (await import("./call/jitless.js")).stopCompilingSchemas();
  const { openNode } = await import("./node.js");
  const Resident = role === "resident" ? (await import("./resident/resident.js")).Resident : undefined;
  return openNode({ ...options, extraJob: Resident && ((node) => new Resident(node)) });
}

async function openHome(options: BackendOptions): Promise<Backend> {
  const home = locateHome(options.home);
  const address = options.role === "one-shot" && readAddress(home);
  if (!address) return openOwnNode(options);
  const { throughResident } = await import("./resident/client.js");
  return throughResident(home, address, () => openOwnNode({ ...options, home: home.dir }), options.patienceMs);
}

/** What the CLI, the MCP server and the library send their calls to. */
export async function openBackend({ home, url, token, store, ...options }: BackendOptions): Promise<Backend> {
  const api = url || (home || store ? undefined : process.env.FLEETMEM_URL);
  if (api) {
    const { Client } = await import("./client.js");
    return withOwnRepository(withAutoWorkspace(new Client(api, token || process.env.FLEETMEM_TOKEN), home));
  }
  const database = store || process.env.FLEETMEM_STORE;
  if (database) {
    const { openRelay } = await import("./relay/relay.js");
    return openRelay({ store: database, home: home || process.env.FLEETMEM_HOME });
  }
  const backend = await openHome({ home: home || process.env.FLEETMEM_HOME, ...options });
  return withOwnRepository(withAutoWorkspace(backend, home));
}
