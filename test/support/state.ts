import { FleetmemError } from "../../src/errors.js";
import type { Node } from "../../src/node.js";
import { as, joined, listen, testNode } from "./nodes.js";

/** Calls as one agent, off the network, so that a test decides when nodes meet. */
export const offline = (node: Node, agent: string) => as(node, { agent, local: true });

/** The error that a call must end in. */
export async function refusal(call: Promise<unknown>) {
  const error = await call.then(
    () => undefined,
    (thrown) => thrown,
  );
  if (!(error instanceof FleetmemError)) throw new Error(`The call was not refused: ${error}`);
  return error as FleetmemError & Record<string, unknown>;
}

export async function documentAt(node: Node, path: string) {
  return (await offline(node, "reader").stateRead({ paths: [path] })).documents[0];
}

/** Reads a document, then replaces it. */
export async function rewrite(node: Node, agent: string, path: string, text: string, more = {}) {
  return offline(node, agent).stateWrite({ path, text, base: (await documentAt(node, path)).version, ...more });
}

/** A node with the ops template, governed by "lead". */
export async function opsNode() {
  const node = testNode();
  await offline(node, "lead").stateInit({ governor: "lead", template: "ops" });
  return node;
}

/** A hub and an edge that hold the same records. `meet` makes that so again. */
export async function pairOf(hub: Node) {
  await listen(hub);
  const edge = await joined(hub, "edge");
  const meet = () => as(edge).sync();
  await meet();
  return { hub, edge, meet };
}
