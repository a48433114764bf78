import { randomBytes } from "node:crypto";
import { putProposal } from "../../src/features/documents/proposals.js";
import { randomRecordId } from "../../src/log/ids.js";
import type { Node } from "../../src/node.js";
import { BUILDER } from "./nodes.js";
import { documentAt, offline } from "./state.js";

export const PATH = "plan.md";

/** The two ways in which a proposal for PATH is written. Release 1's names nothing but its base. */
export const PROPOSERS = {
  "this release": (node: Node, text: string) => offline(node, "writer").statePropose({ path: PATH, text }),
  async "release 1"(node: Node, text: string) {
    const id = randomRecordId(randomBytes);
    const draft = putProposal(id, { path: PATH, text, base: (await documentAt(node, PATH)).version });
    await node.parts.writer.commit({ author: { ...BUILDER, agent: "writer" }, plan: () => [draft] });
    return { id };
  },
};

/** Makes the document, with an append where its version is to be a hash of several heads. */
export async function writePlan(node: Node, text: string, hasAppend = false) {
  const { id } = await offline(node, "lead").stateWrite({ path: PATH, text, open: true });
  if (hasAppend) await offline(node, "lead").stateAppend({ path: PATH, text: "and more" });
  return id;
}

export const purge = (node: Node, id: string) => offline(node, "lead").forget({ id, purge: true });
