import { expect, it } from "vitest";
import { as } from "../../../test/support/nodes.js";
import { documentAt, offline, opsNode, refusal, rewrite } from "../../../test/support/state.js";
import { recordLoops } from "../../workflows/preflight/open-loops.js";

const path = "active/risks.md";

async function proposed() {
  const node = await opsNode();
  const { id } = await as(node).statePropose({ path, text: "# Risks\n\nFire.\n", reason: "It is hot" });
  const open = async () => (await as(node).stateList()).proposals;
  return { node, id, open, owner: offline(node, "sentinel") };
}

it("waits for the owner, with a diff, and becomes the text once accepted", async () => {
  const { node, id, open, owner } = await proposed();
  expect(await open()).toMatchObject([
    { id, owner: "sentinel", proposedBy: "builder", stale: false, diff: expect.stringContaining("+Fire.") },
  ]);
  expect(recordLoops({ ...node.parts, workspace: "ops" }, "sentinel", 0)).toMatchObject([
    { kind: "proposal", ref: id },
  ]);
  expect(await refusal(as(node).stateAccept({ id }))).toMatchObject({ code: "not_owner" });

  const accepted = await owner.stateAccept({ id: id.slice(0, 8) });
  expect(await documentAt(node, path)).toMatchObject({
    text: "# Risks\n\nFire.\n",
    owner: "sentinel",
    version: accepted.version,
  });
  expect(await open()).toEqual([]);
  expect(await owner.stateAccept({ id })).toEqual({ ...accepted, created: false });
  expect((await refusal(owner.stateDecline({ id }))).message).toContain("sentinel accepted it");
});

it.each(["sentinel", "lead", "builder"])("can be declined by %s, and by no bystander", async (agent) => {
  const { node, id, open, owner } = await proposed();
  const before = await documentAt(node, path);
  expect(await refusal(offline(node, "pm").stateDecline({ id }))).toMatchObject({ code: "not_owner" });
  await offline(node, agent).stateDecline({ id });
  expect(await offline(node, agent).stateDecline({ id })).toMatchObject({ created: false });
  expect(await refusal(owner.stateAccept({ id }))).toMatchObject({ code: "not_found" });
  expect([await documentAt(node, path), await open()]).toEqual([before, []]);
});

it("does not undo a later change unless the owner names the current version", async () => {
  const { node, id, open, owner } = await proposed();
  const { version } = await rewrite(node, "sentinel", path, "# Risks\n\nFlood.\n");
  expect(await open()).toMatchObject([{ stale: true }]);
  expect(await refusal(owner.stateAccept({ id }))).toMatchObject({
    code: "stale_base",
    version,
    diff: expect.stringContaining("-Flood.\n+Fire."),
  });
  await owner.stateAccept({ id, base: version });
  expect((await documentAt(node, path)).text).toContain("Fire.");
});

it("stays listed after its document is deleted, until it is declined", async () => {
  const { id, open, owner } = await proposed();
  await owner.stateDelete({ path });
  expect(await open()).toMatchObject([{ id, owner: "lead", stale: true }]);
  await owner.stateDecline({ id });
  expect(await open()).toEqual([]);
});

it("is not taken for a memory whose text is missing when it is read by its id", async () => {
  const { node, id } = await proposed();
  expect(await refusal(as(node).get({ id }))).toMatchObject({
    code: "not_found",
    hint: expect.stringContaining("state list"),
  });
});
