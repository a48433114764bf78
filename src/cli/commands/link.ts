import type { LinkReport } from "../../features/fleet/link-report.js";
import { calling } from "../command.js";
import { renderLinks } from "../output/fleet.js";

const NODE = { "<node>": "The peer's name, the start of its fingerprint, or the link's address" };
const ADDRESS = { "<url>": "HOST:PORT, https://…, http://… or unix:PATH" };

const render = ({ results }: { results: LinkReport[] }): string =>
  results.length > 0 ? renderLinks(results) : "This node dials no other. `fleetmem join TOKEN` makes its first link.";

export const list = calling("linkList", {
  summary: "List the nodes that this one dials",
  kind: "node",
  examples: ["link list"],
  render,
});

export const add = calling("linkAdd", {
  summary: "Dial another node of the fleet, and pin its key",
  kind: "node",
  args: ADDRESS,
  examples: ["link add b.internal:7441"],
  render,
});

export const remove = calling("linkRemove", {
  summary: "Stop dialling a node",
  kind: "node",
  args: NODE,
  examples: ["link remove old-hub"],
  render,
});

export const move = calling("linkMove", {
  summary: "Give a link a new address, where the same key must answer",
  kind: "node",
  args: { ...NODE, ...ADDRESS },
  examples: ["link move hub memory.example.com:7441"],
  render,
});
