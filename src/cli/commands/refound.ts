import { shortId } from "../../names.js";
import { command } from "../command.js";
import { lines } from "../output/layout.js";

export const refound = command({
  summary: "Replace a fleet whose admin keys are lost with a new one, with the same members and data",
  kind: "node",
  options: { "--dry-run": "List who could follow, and change nothing" },
  examples: ["refound --dry-run", "refound"],
  async run(cli, input) {
    const { home, store } = cli;
    if (!store || cli.isThinClient) return cli.call("refound", input);
    return (await import("../../relay/refounding.js")).refoundRelay({ home, store, dryRun: input.dryRun === true });
  },
  render: ({ fleet, members }, { dryRun }) =>
    lines(
      `This node ${dryRun ? "would found a new fleet" : `has founded the fleet ${shortId(fleet)}`}, in which the old founder is revoked.`,
      `These keep their grants: ${members.join(", ") || "no other nodes"}.`,
      !dryRun && [
        `Next, run \`fleetmem serve --listen ADDRESS\` and \`fleetmem invite --rejoin --uses ${Math.max(members.length, 1)}\` here,`,
        "`fleetmem join TOKEN --new-fleet` on each of them, and `fleetmem key export FILE` here.",
      ],
    ),
});
