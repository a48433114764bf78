import { expect, test } from "vitest";
import { as, digests, joined, listen, testNode } from "../../test/support/nodes.js";

const texts = async (node, caller = {}) => (await as(node, caller).list()).results.map((memory) => memory.text).sort();

test("a memory written on one edge is read on another through the hub", async () => {
  const hub = testNode();
  await listen(hub);
  const [a, b] = [await joined(hub, "a"), await joined(hub, "b")];

  expect(await as(a).remember({ text: "Staging deploys need the VPN." })).toMatchObject({ created: true, copies: 2 });

  expect(await texts(b)).toEqual(["Staging deploys need the VPN."]);
  expect(await digests(b)).toEqual(await digests(a));
  expect(await digests(hub)).toEqual(await digests(a));
  expect(await as(a).status()).toMatchObject({
    mode: "edge",
    pending: 0,
    links: [{ state: "synced", transport: "pinned-tls" }],
  });
  expect((await as(hub).status()).edges).toMatchObject([
    { name: "a", behind: 0 },
    { name: "b", behind: 0 },
  ]);
});

test("workers deliver a write without being asked", async () => {
  const hub = testNode();
  await listen(hub);
  const [a, b] = [await joined(hub, "a", {}, { worker: true }), await joined(hub, "b", {}, { worker: true })];

  for (const count of [1, 2, 3]) {
    await as(a).remember({ text: `note ${count}` });
    await expect.poll(() => texts(b, { local: true }), { timeout: 10_000 }).toHaveLength(count);
  }
});
