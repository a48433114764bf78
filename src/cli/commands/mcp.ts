import { existsSync } from "node:fs";
import type { Backend } from "../../catalog.js";
import { FleetmemError, messageOf } from "../../errors.js";
import { HookNotes } from "../../hooks/notes.js";
import { windowSession } from "../../hooks/shared-session.js";
import type { SessionFinder } from "../../mcp/server.js";
import { locateHome } from "../../store/home.js";
import { command } from "../command.js";

export const mcp = command({
  summary: "Serve memory to one MCP client over standard input and output",
  kind: "node",
  options: {
    "--agent <name>": "Who the client acts as (FLEETMEM_AGENT)",
    "--workspace <name>": {
      help: 'Where; "auto" names it after the git repository (FLEETMEM_WORKSPACE)',
      keepsAuto: true,
    },
    "--also <workspace>": {
      help: "A workspace that reads cover too, and that remember can name",
      repeats: true,
      keepsAuto: true,
    },
    "--personal <workspace>": "Keep memories about the user here, away from the fleet, and read it too",
    "--user <name>": 'Who "the user" is, as a subject',
    "--about <subject>": "Read and write memories about this subject alone",
    "--dir <project>": "Work in this folder, if it exists (default: the working directory)",
  },
  examples: [
    "mcp --agent builder --workspace ops",
    "mcp --agent coder --workspace auto --personal personal --user Dana",
  ],
  async run(cli, { dir, ...input }) {
    const [{ clientIdentityOf }, { serveStdio }, { openBackend }] = await Promise.all([
      import("../steps/client-identity.js"),
      import("../../mcp/stdio.js"),
      import("../../backend.js"),
    ]);
    if (input.personal !== undefined && !cli.hasOwnDatabase) {
      const message = "A personal workspace stays on this machine, and this server would use another's node.";
      throw new FleetmemError("invalid_input", message, "Give --home, or drop --personal.");
    }
    const { store } = cli.flags;
    const home = cli.flags.home && dir ? locateHome(cli.flags.home).dir : cli.flags.home;
    // With no folder open, Cursor passes its variable for one unexpanded.
    if (dir && existsSync(String(dir))) process.chdir(String(dir));
    const identity = clientIdentityOf(cli, input);
    const open = async (): Promise<Backend> => {
      const backend = await openBackend({ home, store, worker: !identity.local, role: "resident" });
      try {
        if (identity.personal)
          await backend.call("workspacePersonal", { name: identity.personal }, { local: identity.local });
        return backend;
      } catch (error) {
        await backend.close();
        throw error;
      }
    };
    const sessionOf: SessionFinder = (origin) =>
      windowSession(() => new HookNotes(locateHome(home ?? cli.home)), origin);
    await serveStdio(open, identity, {
      input: process.stdin,
      output: process.stdout,
      stop: cli.stopSignal(),
      warn: (error) => cli.out.note(`warning: ${messageOf(error)}`),
      sessionOf: cli.flags.session === undefined ? sessionOf : undefined,
    });
    return undefined;
  },
});
