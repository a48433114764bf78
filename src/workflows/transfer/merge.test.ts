import { expect, test } from "vitest";
import { as, digests, failure, joined, listen, testNode } from "../../../test/support/nodes.js";

async function filled(node) {
  const ops = as(node);
  const old = await ops.remember({ text: "Install with npm.", at: "2026-01-01", tags: ["tools"] });
  await as(node, { agent: "lead" }).remember({ text: "Install with pnpm.", replaces: [old.id], pin: true });
  await ops.remember({ text: "Password: Zx81kq0w", allowSecret: true });
  await ops.forget({ id: (await ops.remember({ text: "Forgotten." })).id });
  await ops.stateWrite({ path: "now.md", text: "Shipping." });
  await as(node, { agent: "lead" }).statePropose({ path: "now.md", text: "Resting." });
  const first = await ops.decide({ decision: "Use two queues", rationale: "Isolation." });
  await ops.decide({ decision: "Use one queue", rationale: "Simpler.", supersedes: [first.id] });
  await ops.episodeAdd({ asked: "Where were we?" });
}

const exported = async (node, workspace, without = []) =>
  (await as(node, { workspace }).export()).records.map((record) =>
    Object.fromEntries(Object.entries(record).filter(([name]) => name !== "workspace" && !without.includes(name))),
  );

test("a merge into a new workspace renames it on every node, and a merge back loses nothing", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  await filled(edge);
  const [before, start] = [await exported(edge, "ops"), await digests(edge)];
  const ids = ["id", "replaces", "supersedes"];
  const withoutIds = await exported(edge, "ops", ids);
  expect(await as(edge).workspaceMerge({ from: "ops", into: "shop", dryRun: true })).toEqual({ moved: 8, left: [] });
  expect(await digests(edge)).toEqual(start);

  expect(await as(edge).workspaceMerge({ from: "ops", into: "shop" })).toEqual({ moved: 8, left: [] });
  await as(edge).sync();
  expect([await exported(hub, "shop"), await exported(hub, "ops")]).toEqual([before, []]);
  expect((await as(edge, { workspace: "shop" }).sessions()).results).toHaveLength(1);
  expect((await as(hub).brief()).text).toBe("Nothing is stored here yet.");

  expect(await as(edge).workspaceMerge({ from: "shop", into: "ops" })).toEqual({ moved: 8, left: [] });
  expect(await exported(edge, "ops", ids)).toEqual(withoutIds);
  expect((await as(edge).recall({ query: "install" })).results).toMatchObject([{ text: "Install with pnpm." }]);
  expect((await as(edge).verify()).ok).toBe(true);
});

test("a document that the target has otherwise stays, and is named", async () => {
  const node = testNode();
  const shop = as(node, { workspace: "shop" });
  for (const path of ["now.md", "gone.md", "same.md"]) await as(node).stateWrite({ path, text: "Ours." });
  await shop.stateWrite({ path: "now.md", text: "Theirs." });
  for (const path of ["gone.md", "same.md"]) await shop.stateWrite({ path, text: "Ours." });
  await shop.stateDelete({ path: "gone.md" });
  const { moved, left } = await shop.workspaceMerge({ from: "ops", into: "shop" });
  expect([moved, left.map(({ name }) => name)]).toEqual([1, ["now.md", "gone.md"]]);
  expect((await exported(node, "ops")).map(({ path }) => path)).toEqual(["now.md", "gone.md"]);
});

test("an edge cannot move the fleet's records to where only it would have them", async () => {
  const hub = testNode();
  await listen(hub);
  await as(hub).remember({ text: "Shared." });
  const edge = as(await joined(hub, "edge", { workspaces: ["ops"] }));
  await edge.workspacePersonal();
  for (const into of ["shop", "personal"])
    expect((await failure(edge.workspaceMerge({ from: "ops", into }))).message).toContain("would stay on this node");
});

test("a merge publishes nothing that was local, and refuses what is no merge", async () => {
  const node = testNode();
  const diary = as(node, { workspace: "diary" });
  await diary.workspaceSet({ name: "diary", local: true });
  await diary.remember({ text: "Private." });
  await as(node).remember({ text: "Shared." });
  const refusals = [
    ["diary", "ops"],
    ["ops", "OPS"],
    ["nowhere", "ops"],
  ].map(([from, into]) => failure(diary.workspaceMerge({ from, into })));
  expect((await Promise.all(refusals)).map(({ code }) => code)).toEqual([
    "invalid_input",
    "invalid_input",
    "not_found",
  ]);
  await diary.workspaceMerge({ from: "diary", into: "journal" });
  expect((await diary.workspaceList()).results).toContainEqual(
    expect.objectContaining({ name: "journal", local: true, memories: 1 }),
  );
});
