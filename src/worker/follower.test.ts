import { expect, test } from "vitest";
import { as, digests, joined, listen, testNode } from "../../test/support/nodes.js";
import { leadOf } from "../sync/peers/lead.js";

const PATIENCE = { timeout: 30_000 };
const held = async (node) => (await as(node, { local: true }).list({})).total;

async function fleetOf(size: number) {
  const founder = testNode({ worker: false });
  const [nodes, ports] = [[founder], [await listen(founder)]];
  await as(founder).remember({ text: "First" });
  for (let n = 1; n < size; n++) nodes.push(await joined(founder, `node-${n}`));
  return { nodes, ports };
}

async function meshOf(size: number) {
  const { nodes, ports } = await fleetOf(size);
  for (const node of nodes.slice(1)) ports.push(await listen(node));
  for (const node of nodes) await as(node).sync({});
  for (const [own, node] of nodes.entries())
    for (const [other, { url }] of ports.entries()) if (other !== own) await as(node).linkAdd({ url });
  for (const node of nodes) await as(node).sync({});
  return { nodes, ports };
}

test("a hub's writes reach an edge with its hints, and a revoked edge gets none", async () => {
  const { nodes, ports } = await fleetOf(2);
  const [[hub, edge], [{ traffic }]] = [nodes, ports];
  edge.startWorker();
  await expect.poll(() => traffic.waiting).toBe(1);
  const before = traffic.requests.exchange;
  for (let n = 2; n <= 11; n++) {
    await as(hub).remember({ text: `Note ${n}` });
    await expect.poll(() => edge.parts.frames.logOf("ops").position, { interval: 5 }).toBe(n);
  }
  // The timer may have made one.
  expect(traffic.requests.exchange - before).toBeLessThanOrEqual(2);
  await expect.poll(async () => (await as(hub).status({})).edges[0].behind).toBe(0);

  await Promise.all([as(hub).revoke({ node: "node-1" }), as(hub).remember({ text: "Too late" })]).catch(() => {});
  await as(hub).remember({ text: "After" });
  await expect.poll(async () => (await as(edge).status({})).links[0].state, PATIENCE).toBe("refused");
  expect((await as(edge, { local: true }).list({})).results.map(({ text }) => text)).not.toContain("After");
});

test("a large mesh sends its writes through one lead, and through the next once that has gone", async () => {
  const { nodes, ports } = await meshOf(6);
  for (const node of nodes) node.startWorker();
  await expect.poll(() => ports.map(({ traffic }) => traffic.waiting), PATIENCE).toEqual(Array(6).fill(5));
  const keys = nodes.map(({ parts }) => parts.key.fingerprint);
  const [lead, next, writer, reader] = keys.toSorted().map((key) => keys.indexOf(key));
  expect(nodes.map(({ parts }) => leadOf(parts))).toEqual(Array(6).fill(keys[lead]));
  const sourceAt = (node) =>
    node.parts.store.values("SELECT lower(hex(source)) FROM frames ORDER BY seq DESC").get()[0];

  await as(nodes[writer]).remember({ text: "Second" });
  await expect.poll(() => Promise.all(nodes.map(held)), PATIENCE).toEqual(Array(6).fill(2));
  expect(sourceAt(nodes[reader])).toBe(keys[lead]);

  await ports[lead].stop();
  await nodes[lead].close();
  const others = nodes.filter((_, n) => n !== lead);
  await expect.poll(() => others.map(({ parts }) => leadOf(parts)), PATIENCE).toEqual(Array(5).fill(keys[next]));
  await as(nodes[writer]).remember({ text: "Third" });
  await expect.poll(() => Promise.all(others.map(held)), PATIENCE).toEqual(Array(5).fill(3));
  expect(await digests(nodes[reader])).toEqual(await digests(nodes[writer]));
});

test("a node that dials one whose links have grown learns of them before its timer", async () => {
  const { nodes, ports } = await fleetOf(5);
  const [founder, follower] = nodes;
  for (const node of nodes.slice(1)) ports.push(await listen(node));
  for (const node of nodes) await as(node).sync({});
  follower.startWorker();
  await expect.poll(() => ports[0].traffic.waiting).toBe(1);
  for (const { url } of ports.slice(1)) await as(founder).linkAdd({ url });
  // Any look at the log reveals the links. Here it is for another node's long poll, which brings the follower no news.
  nodes[2].startWorker();
  await expect.poll(() => follower.parts.links.all()[0].remote.links, { timeout: 8_000 }).toHaveLength(4);
});

test("a run of quorum writes reaches every member, and outlasts the loss of any one", async () => {
  const { nodes, ports } = await meshOf(3);
  const writer = as(nodes[0]);
  await writer.configSet({ key: "quorum.peers", value: ports.slice(1).map(({ url }) => url) });
  await writer.configSet({ key: "quorum.writes", value: 2 });
  nodes[0].startWorker();
  let written = 1;
  for (const lost of [1, 2]) {
    for (let n = 0; n < 20; n++) {
      if (n === 10) await ports[lost].stop();
      expect((await writer.remember({ text: `Note ${++written}` })).copies).toBeGreaterThanOrEqual(2);
    }
    await listen(nodes[lost], ports[lost].url);
    await expect.poll(() => Promise.all(nodes.map(held)), PATIENCE).toEqual(Array(3).fill(written));
  }
});
