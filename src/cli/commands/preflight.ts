import { LIMITS } from "../../limits.js";
import { command } from "../command.js";
import { ALSO } from "../parsing/options.js";

const REPOSITORY = {
  "--dir <repo>": "The repository to scan (default: the one around the working directory)",
  "--author <name>": "Whose commits to list (default: git's user and the agent)",
};

export const preflight = command({
  summary: "Before new work: open loops, recent artifacts and responses that are owed",
  kind: "node",
  options: { ...REPOSITORY, "--limit <count>": "Items a section (default: 5, and 50 in the lists of --json)" },
  examples: ["preflight", "preflight --dir ~/notes --author bob --agent builder --workspace ops"],
  // The text needs only the items that it shows, and each record costs a read.
  run: (cli, input) => cli.call("preflight", cli.out.isJson ? input : { limit: LIMITS.preflightShown, ...input }),
  render: ({ text }) => text,
});

export const brief = command({
  summary: "What a session starts with: open loops, the last sessions, shared state and memories",
  kind: "node",
  options: {
    "--budget <tokens>": "Drop whole items, least important first, to stay within this (default: 1900)",
    "--hook <client>": "Answer as that client's start hook; `fleetmem hook` does this and more",
    "--personal <workspace>": "Add the user's own memories and the last sessions, from this workspace",
    ...ALSO,
    "--purpose <text>": "What the session is for; kept if the brief has to use stale state",
    ...REPOSITORY,
  },
  examples: ["brief --agent builder --workspace ops", "brief --workspace auto --personal personal"],
  async run(cli, { hook, ...input }) {
    if (hook === undefined) return cli.call("brief", input);
    const { also = [], personal = [], ...brief } = input;
    await (await import("../steps/hook.js")).runHook(cli, "start", {
      ...{ client: String(hook).trim().toLowerCase(), origin: "release 1", personal: undefined, brief },
      ...{ also: [also, personal].flat().map(String), capture: false, promptRecall: false, reminder: false },
    });
    return undefined;
  },
  render: ({ text }) => text,
});
