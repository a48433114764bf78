import { expect, it } from "vitest";
import { OPS, testApi } from "../../../test/support/api.js";
import { as } from "../../../test/support/nodes.js";
import { documentAt, offline, opsNode, pairOf, refusal, rewrite } from "../../../test/support/state.js";
import { noticesOf } from "../../cli/output/notices.js";

const path = "active/now.md";
const give = (node, agent, owner) => offline(node, agent).stateTransfer({ path, owner });

it("warns of an owner that the workspace has never seen, and offers near names", async () => {
  const node = await opsNode();
  await offline(node, "verifier").remember({ text: "Checked." });
  const typo = await give(node, "pm", "verifeir");
  expect(noticesOf(typo)).toEqual([expect.stringMatching(/^warning: .*"verifeir".*Did you mean "verifier"\?/)]);
  for (const known of ["verifier", "sentinel", "architect", "lead"]) {
    expect(await give(node, "lead", known)).not.toHaveProperty("warnings");
  }
});

it("warns over HTTP and MCP, and of an owner given in a write", async () => {
  const { send, mcp } = await (await testApi(await opsNode())).bearer({ agent: "pm" });
  expect((await send("POST", `${OPS}/transfers`, { path, owner: "sentinal" })).body.warnings).toHaveLength(1);
  const client = await mcp();
  for (const [name, args] of [
    ["state_write", { action: "transfer", path, owner: "sentinl" }],
    ["state_write", { action: "write", path: "a.md", text: "x", owner: "sentnel" }],
    ["write_back", { documents: [{ path: "b.md", text: "x", owner: "sentiel" }] }],
  ]) {
    expect((await client.callTool({ name, arguments: args })).content[0].text).toMatch(/Did you mean "sentinel"/);
  }
});

it("lets the giver, and nobody else, take it back, after a second slip and a collection too", async () => {
  const node = await opsNode();
  await rewrite(node, "pm", path, "Mine.", { owner: "verifeir" });
  await give(node, "pm", "verifer");
  await as(node).configSet({ key: "retention", value: "1s" });
  node.parts.store.write(() => node.parts.store.db.exec("UPDATE retired_bodies SET since = 0"));
  expect((await as(node).gc({ force: true })).erased).toBeGreaterThan(0);
  expect((await refusal(rewrite(node, "pm", path, "x"))).hint).toContain(`fleetmem state transfer ${path} pm`);
  expect(await refusal(give(node, "router", "router"))).toMatchObject({ code: "not_owner" });
  await give(node, "pm", "pm");
  expect(await documentAt(node, path)).toMatchObject({ owner: "pm", text: "Mine." });
});

it.each([
  ["writes", (node) => rewrite(node, "router", path, "Mine now.")],
  ["appends", (node) => offline(node, "router").stateAppend({ path, text: "Mine now." })],
  ["passes it on", (node) => give(node, "router", "sentinel")],
])("is final once the new owner %s", async (_, act) => {
  const node = await opsNode();
  await give(node, "pm", "router");
  await act(node);
  expect(await refusal(give(node, "pm", "pm"))).toMatchObject({ code: "not_owner" });
});

it("does not let an owner undo what the governor did", async () => {
  const node = await opsNode();
  await give(node, "lead", "router");
  expect(await refusal(give(node, "pm", "pm"))).toMatchObject({ code: "not_owner" });
});

it("lets the maker of a document mend its owner only while that name is nobody's", async () => {
  const node = await opsNode();
  await as(node).stateWrite({ path: "a.md", text: "x", owner: "laed" });
  await as(node).stateTransfer({ path: "a.md", owner: "lead" });
  expect(await refusal(as(node).stateTransfer({ path: "a.md", owner: "builder" }))).toMatchObject({
    code: "not_owner",
  });
});

it("leaves it with a new owner who wrote out of sight of the undo", async () => {
  const { hub, edge, meet } = await pairOf(await opsNode());
  await give(hub, "pm", "router");
  await meet();
  await rewrite(edge, "router", path, "Mine now.");
  await give(hub, "pm", "pm");
  await meet();
  for (const node of [hub, edge])
    expect(await documentAt(node, path)).toMatchObject({ owner: "router", conflicts: [{}] });
});
