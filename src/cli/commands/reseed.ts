import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { afterRescue } from "../steps/rescue.js";

export const reseed = command({
  summary: "Refill this node from its peers, keeping unsent writes; replaces a damaged database",
  kind: "node",
  options: { "--give-up": "After a loss of data, stop waiting for the members that will not return" },
  examples: ["reseed", "reseed --give-up"],
  run(cli, input) {
    if (input.giveUp) return cli.call("reseed", input);
    const refill = () => cli.call("reseed");
    // The operation refuses --local, and must do so before anything is moved.
    return cli.caller.local ? refill() : afterRescue(cli, refill);
  },
  render: ({ pushed, pulled, reseeded, warnings }) =>
    lines(warnings.map(style.yellow), reseeded && `Reseeded: received ${plural(pulled, "frame")} and sent ${pushed}.`),
});
