import type { PolicyReport } from "../../features/guard/operations/policies.js";
import { calling } from "../command.js";
import { lines, table } from "../output/layout.js";
import { describePolicy } from "../output/policy.js";

const FOR = { "--for <agent>": "One agent's policy (default: the node's)" };

function render({ effective, results }: PolicyReport): string {
  const others = results.filter(({ agent }) => agent !== effective?.agent);
  return lines(
    `Offline policy of ${effective?.agent ?? "this node"}: ${describePolicy(effective)}.`,
    others.length > 0 &&
      ["\nOther policies:", table(others.map((held) => [held.agent ?? "(node)", describePolicy(held)]))].join("\n"),
  );
}

export const set = calling("policySet", {
  summary: "Choose what a fresh read does when it cannot reach its peers",
  kind: "node",
  args: { "<policy>": "wait, fallback or defer" },
  options: {
    "--max-wait <duration>": "For wait: defer once the copy is this old",
    "--tolerance <duration>": "For fallback: the oldest copy that may be used",
    ...FOR,
  },
  examples: [
    "policy set fallback --tolerance 24h",
    "policy set wait --max-wait 90s",
    "policy set defer --for deployer",
  ],
  render,
});

export const clear = calling("policyClear", {
  summary: "Remove a policy: an agent then follows the node's, and a node defers",
  kind: "node",
  options: FOR,
  examples: ["policy clear --for deployer"],
  render,
});

export const show = calling("policyShow", {
  summary: "Show the policies for fresh reads",
  kind: "node",
  options: { "--for <agent>": "The policy that this agent meets (default: the calling agent)" },
  examples: ["policy show", "policy show --for deployer"],
  render,
});
