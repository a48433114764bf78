import { expect, test } from "vitest";
import { as, BUILDER, digests, testNode } from "../../test/support/nodes.js";
import { documentAt, offline, pairOf, rewrite } from "../../test/support/state.js";
import { DOCUMENT } from "../features/documents/kinds.js";
import { MEMORY } from "../features/memory/kinds.js";
import { SETTINGS } from "../features/workspaces/kinds.js";
import { decodeBody } from "../log/body.js";
import { ACTION } from "../log/header.js";
import { derivedRecordId } from "../log/ids.js";

const LATER = { cites: ["3f9c"], origin: { turn: 2 } };
const path = "now.md";

/** Writes the record's next version as a later release would: with more fields, and the digest of a key's request. */
function extend(node, kind, id, fields = LATER) {
  const { shown } = node.parts.records.find("ops", id, kind);
  const content = { ...shown.content, ...fields, request: "0".repeat(32) };
  const draft = { record: id, kind, action: ACTION.put, parents: [shown.id], owner: shown.owner, content };
  return node.parts.writer.commit({ author: BUILDER, plan: () => [draft] });
}

function bodyOf({ parts: { records, store } }, kind, id) {
  const { slot } = records.find("ops", id, kind).shown;
  return decodeBody(store.sql("SELECT bytes FROM bodies WHERE slot = ?").get(slot).bytes);
}

test.each([
  ["revise", (agent, id) => agent.revise({ id, text: "y", pin: false }), { text: "y", changedAt: expect.any(Number) }],
  ["a repeat", (agent) => agent.remember({ text: "x", tags: "t" }), { text: "x", pin: true, tags: ["t"] }],
  ["restore", (agent, id) => agent.forget({ id }).then(() => agent.restore({ id })), { text: "x", pin: true }],
])("%s keeps a memory's unknown fields, and not its request", async (_, write, known) => {
  const node = testNode();
  const { id } = await as(node).remember({ text: "x", pin: true });
  await extend(node, MEMORY, id);
  const written = await write(as(node), id);
  const expected = { subject: "staging", at: expect.any(Number), ...known, ...LATER };
  expect(bodyOf(node, MEMORY, written.id)).toEqual(expected);
});

test("a write with a key stores its own request", async () => {
  const node = testNode();
  const { id } = await as(node).remember({ text: "x" });
  await extend(node, MEMORY, id);
  const first = await as(node).revise({ id, text: "y", key: "k" });
  expect(await as(node).revise({ id, text: "y", key: "k" })).toEqual({ ...first, created: false });
  expect(bodyOf(node, MEMORY, id)).toMatchObject(LATER);
});

test.each([
  ["write", (agent, base) => agent.stateWrite({ path, text: "y", base })],
  ["write-back", (agent, base) => agent.writeBack({ documents: [{ path, text: "y", base }], memories: { text: "m" } })],
  ["transfer", (agent) => agent.stateTransfer({ path, owner: "pm" })],
  ["accept", async (agent) => agent.stateAccept({ id: (await agent.statePropose({ path, text: "y" })).id })],
])("%s keeps a document's", async (_, write) => {
  const node = testNode();
  const { id } = await as(node).stateWrite({ path, text: "x" });
  await extend(node, DOCUMENT, id);
  await as(node).stateAppend({ path, text: "more" });
  await write(as(node), (await documentAt(node, path)).version);
  expect(bodyOf(node, DOCUMENT, id)).toEqual({ path, text: expect.any(String), ...LATER });
});

test("a change of governor keeps those of the settings", async () => {
  const node = testNode();
  const id = derivedRecordId(SETTINGS, "ops");
  await as(node).stateInit({ governor: "builder" });
  await extend(node, SETTINGS, id);
  await as(node).stateInit({ governor: "lead" });
  expect(bodyOf(node, SETTINGS, id)).toEqual({ governor: "lead", ...LATER });
});

test.each([{}, { purge: true }])("a document that is made anew has none: %j", async ({ purge }) => {
  const node = testNode();
  const { id } = await as(node).stateWrite({ path, text: "x" });
  await extend(node, DOCUMENT, id);
  await (purge ? as(node).forget({ id, purge }) : as(node).stateDelete({ path }));
  await as(node).stateWrite({ path, text: "y" });
  expect(bodyOf(node, DOCUMENT, id)).toEqual({ path, text: "y" });
});

test.each([
  ["that differ only in them are no conflict, as in release 1", "x", (hub) => rewrite(hub, "builder", path, "z")],
  ["in conflict", "y", (hub) => offline(hub, "builder").stateResolve({ path, text: "z" })],
])("heads %s; the next write keeps the fields of both, the later first", async (_, text, write) => {
  const { hub, edge, meet } = await pairOf(testNode());
  const { id } = await as(hub).stateWrite({ path, text: "x" });
  await meet();
  await extend(hub, DOCUMENT, id, { a: 1, side: "hub" });
  await extend(edge, DOCUMENT, id, { b: 2, side: "edge", text });
  await meet();
  expect((await documentAt(hub, path)).conflicts).toHaveLength(text === "x" ? 0 : 1);
  const { side } = bodyOf(hub, DOCUMENT, id);
  await write(hub);
  await meet();
  expect(bodyOf(edge, DOCUMENT, id)).toEqual({ path, text: "z", a: 1, b: 2, side });
  expect(await digests(edge)).toEqual(await digests(hub));
});
