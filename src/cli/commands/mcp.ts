import { messageOf } from "../../errors.js";
import { command } from "../command.js";

export const mcp = command({
  summary: "Serve memory to one MCP client over standard input and output",
  kind: "node",
  options: {
    "--agent <name>": "Who the client acts as (FLEETMEM_AGENT)",
    "--workspace <name>": 'Where; "auto" names it after the git repository (FLEETMEM_WORKSPACE)',
    "--also <workspace>": { help: "A workspace that reads cover too, and that remember can name", repeats: true },
    "--user <name>": 'Who "the user" is, as a subject',
    "--about <subject>": "Read and write memories about this subject alone",
  },
  examples: ["mcp --agent builder --workspace ops", "mcp --agent coder --workspace auto --also personal --user Dana"],
  async run(cli, input) {
    const [{ clientIdentityOf }, { serveStdio }, { openBackend }] = await Promise.all([
      import("../steps/client-identity.js"),
      import("../../mcp/stdio.js"),
      import("../../backend.js"),
    ]);
    const identity = clientIdentityOf(cli, input);
    const { home, store } = cli.flags;
    await serveStdio(() => openBackend({ home, store, worker: !identity.local }), identity, {
      input: process.stdin,
      output: process.stdout,
      stop: cli.stopSignal(),
      warn: (error) => cli.out.note(`warning: ${messageOf(error)}`),
    });
    return undefined;
  },
});
