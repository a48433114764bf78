import { command } from "../command.js";
import { lines, timestamp } from "../output/layout.js";

export const invite = command({
  summary: "Make a token with which another node joins the fleet",
  kind: "node",
  options: {
    "--workspace <name>": { help: "Only this workspace; default: all", field: "workspaces", repeats: "commas" },
    "--read-only": "It may read, but not write",
    "--agents <names>": { help: "The agents that it may write as; default: any", repeats: "commas" },
    // Left as the shared flag, it would be ignored, and the grant would cover every agent.
    "--agent <name>": { help: "The same as --agents", repeats: "commas" },
    "--admin": "It may invite and revoke, within its own grant",
    "--uses <n>": "How many nodes may join with it (default: 1)",
    "--ephemeral": "For short-lived machines: each leaves status and metrics an hour after its last call",
    "--rejoin": "Only for nodes that were in the fleet: each gets the grant that it had",
    "--address <url>": "Where it should dial this node (default: the address last served)",
    "--expires <duration>": "How long the token can be used (default: 1d)",
  },
  examples: [
    "invite",
    "invite --workspace ops --agents builder,tester",
    "invite --read-only --expires 1h",
    "invite --workspace ci --ephemeral --uses 5000 --expires 30d",
  ],
  async run(cli, { agent, agents, ...input }) {
    const named = agent || agents ? [agent ?? [], agents ?? []].flat() : undefined;
    const made = await cli.call("invite", { ...input, agents: named });
    // Only the token goes to standard output, so that `fleetmem join $(ssh hub fleetmem invite)` works.
    if (!cli.out.isJson) {
      cli.out.note(
        lines(
          `On the other machine, run \`fleetmem join TOKEN\`. It will dial ${made.address}.`,
          `The token works ${Number(input.uses) > 1 ? `for ${input.uses} nodes` : "once"}, until ${timestamp(made.expiresAt)}. Treat it as a password.`,
        ),
      );
    }
    return made;
  },
  render: ({ token }) => token,
});
