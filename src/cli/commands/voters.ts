import type { OutputOf } from "../../catalog.js";
import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines, table } from "../output/layout.js";

function render({ voters, needed }: OutputOf<"voters">): string {
  const rows = voters.map(({ name, fingerprint, problem }) => [name, shortId(fingerprint), problem ?? "votes"]);
  const counting = voters.filter(({ counts }) => counts).length;
  return lines(
    table(rows, ["NAME", "KEY", "STATE"]),
    `A claim needs ${needed} of them, and ${counting} would vote now.`,
  );
}

export const voters = calling("voters", {
  summary: "List the nodes that must agree on a claim, and whether each answers",
  kind: "node",
  examples: ["voters"],
  render,
});

export const set = calling("votersSet", {
  summary: "Change the voters. The old ones hand over their leases and finishes",
  kind: "node",
  args: { "<nodes...>": "Names, or starts of fingerprints. Every claimant must be able to reach most of them" },
  options: { "--force": "Skip the handover, if the old voters are lost. A task may then be done twice" },
  examples: ["voters set hub-a hub-b hub-c"],
  render,
});
