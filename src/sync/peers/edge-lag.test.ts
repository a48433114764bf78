import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { as, joined, listen, testNode } from "../../../test/support/nodes.js";
import { pendingFor } from "./freshness.js";

async function fleet() {
  const hub = testNode();
  await listen(hub);
  const edges = [await joined(hub, "a"), await joined(hub, "b"), await joined(hub, "c", { workspaces: ["ops"] })];
  return { hub, edges };
}

test("each edge's lag is what a count of its own gives, through writes, pushes and reseeds", async () => {
  const { hub, edges } = await fleet();
  const steps = fc.tuple(fc.nat(3), fc.constantFrom("ops", "hr"), fc.constantFrom("write", "write", "sync", "back"));
  let most = 0;
  for (const [n, [index, workspace, step]] of fc.sample(steps, { seed: 1, numRuns: 40 }).entries()) {
    const node = edges[index] ?? hub;
    if (step === "write") await as(node, { workspace }).remember({ text: `note ${n}` });
    else if (step === "sync") await as(node).sync();
    else
      hub.parts.store.sql("UPDATE progress SET position = position / 2 WHERE peer = ?").run(node.parts.key.fingerprint);
    const behind = (await as(hub).status()).edges.map((edge) => edge.behind);
    expect(behind).toEqual(edges.map((edge) => pendingFor(hub.parts, edge.parts.key.fingerprint)));
    most = Math.max(most, ...behind);
  }
  expect(most).toBeGreaterThan(3);
});

test("status reads a log once for all absent edges, and not again until it grows", async () => {
  const { hub } = await fleet();
  await as(hub).remember({ text: "missed by all" });
  const spies = [vi.spyOn(hub.parts.store, "sql"), vi.spyOn(hub.parts.store, "values")];
  const scans = () => spies.flatMap((spy) => spy.mock.calls).filter(([text]) => /count\(\*\).* FROM frames/.test(text));
  for (const _ of [1, 2]) expect((await as(hub).status()).edges.map(({ behind }) => behind)).toEqual([1, 1, 1]);
  expect(scans()).toHaveLength(1);
});
