import { describe, expect, test } from "vitest";
import { as, digests, failure, joined, listen, movableClock, testNode } from "../../test/support/nodes.js";
import { systemClock } from "../environment.js";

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

test("a node's mode says who dials whom, not which ports are open", async () => {
  const hub = testNode();
  const modes = (...nodes) => Promise.all(nodes.map(async (node) => (await as(node).status()).mode));
  expect(await modes(hub)).toEqual(["standalone"]);
  await listen(hub);
  const edge = await joined(hub, "edge");
  const { url } = await listen(edge);
  expect(await modes(hub, edge)).toEqual(["hub", "edge"]);
  await as(hub).linkAdd({ url });
  await as(hub).sync();
  expect(await modes(hub, edge)).toEqual(["mesh", "mesh"]);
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

async function hubWithPort(options = {}) {
  const hub = testNode(options);
  return { hub, ...(await listen(hub)) };
}

describe("joining", () => {
  test("a used invite and an expired one each say so, and change nothing", async () => {
    const clock = movableClock(systemClock);
    const { hub } = await hubWithPort({ clock });
    const [first, second] = [testNode(), testNode()];
    const { token } = await as(hub).invite();
    await as(first).join({ token });
    await as(first).join({ token });
    expect(await failure(as(second).join({ token }))).toMatchObject({
      code: "unauthenticated",
      message: expect.stringContaining("already used"),
    });

    const late = await as(hub).invite({ expires: "1h" });
    clock.move(3_600_001);
    expect(await failure(as(second).join({ token: late.token }))).toMatchObject({
      message: expect.stringContaining("expired"),
    });
    expect(await as(second).status()).toMatchObject({ mode: "standalone", links: [] });
    expect((await as(hub).members()).results).toHaveLength(2);
  });

  test("a standalone node brings its data; what it keeps, or has no grant for, stays local", async () => {
    const { hub } = await hubWithPort();
    await as(hub, { workspace: "board" }).remember({ text: "not for the edge" });
    await as(hub, { workspace: "diary" }).remember({ text: "the hub's diary" });
    const edge = testNode();
    for (const workspace of ["ops", "diary", "hobby"])
      await as(edge, { workspace }).remember({ text: `in ${workspace}` });

    const { token } = await as(hub).invite({ workspaces: ["ops", "diary"] });
    expect(await as(edge).join({ token, keepLocal: ["diary"] })).toMatchObject({
      workspaces: ["ops"],
      local: ["diary", "hobby"],
      warnings: [],
    });
    await as(edge, { workspace: "later" }).remember({ text: "also outside the grant" });
    await as(edge).sync();

    expect(Object.keys(await digests(hub))).toEqual(["board", "diary", "ops"]);
    expect([await texts(hub), await texts(hub, { workspace: "diary" })]).toEqual([["in ops"], ["the hub's diary"]]);
    expect([await texts(edge, { workspace: "board" }), await texts(edge, { workspace: "diary" })]).toEqual([
      [],
      ["in diary"],
    ]);
    expect((await as(edge).status()).pending).toBe(0);
  });

  test("a node writes only as its grant allows, and a wider invite widens it", async () => {
    const { hub } = await hubWithPort();
    const [reader, builder] = [
      await joined(hub, "reader", { readOnly: true }),
      await joined(hub, "builder", { agents: ["builder"] }),
    ];
    expect(await failure(as(reader).remember({ text: "x" }))).toMatchObject({ code: "forbidden" });
    expect(await failure(as(builder, { agent: "boss" }).remember({ text: "x" }))).toMatchObject({ code: "forbidden" });
    expect(await failure(as(builder).invite())).toMatchObject({ code: "forbidden" });
    await as(reader).join({ token: (await as(hub).invite()).token, name: "reader" });
    expect(await as(reader).remember({ text: "x" })).toMatchObject({ copies: 2 });
  });

  test("a revoked node is turned away, and what it wrote before stays", async () => {
    const { hub } = await hubWithPort();
    const edge = await joined(hub, "edge");
    await as(edge).remember({ text: "before" });
    expect(await as(hub).revoke({ node: "edge" })).toMatchObject({ cutOff: ["edge"] });
    await as(hub).remember({ text: "private now" });
    await as(edge).remember({ text: "after" });

    expect(await failure(as(edge).sync())).toMatchObject({
      code: "forbidden",
      message: expect.stringContaining("revoked"),
    });
    expect(await failure(as(edge).join({ token: (await as(hub).invite()).token }))).toMatchObject({
      code: "forbidden",
    });
    expect(await texts(await joined(hub, "late"))).toEqual(["before", "private now"]);
    expect(await texts(edge)).toEqual(["after", "before"]);
  });

  test("a node whose roster is old learns a new member from that member's grants", async () => {
    const { hub, stop } = await hubWithPort();
    const old = await joined(hub, "old");
    const young = await joined(hub, "young");
    await stop();
    await as(young).linkAdd({ url: (await listen(old)).url });
    await as(young).linkRemove({ node: hub.parts.key.fingerprint });
    await as(young).remember({ text: "x" });
    await as(young).sync();
    expect(await texts(old, { local: true })).toEqual(["x"]);
  });
});

describe("exchanges", () => {
  test("a log of many batches arrives whole, and a reseed brings no frame twice", async () => {
    const { hub } = await hubWithPort();
    await Promise.all(Array.from({ length: 700 }, (_, n) => as(hub).remember({ text: `note ${n}` })));
    const edge = await joined(hub, "edge");
    expect(await digests(edge)).toEqual(await digests(hub));
    expect(await edge.parts.replication.syncAll({ reseed: true })).toEqual({
      pushed: 0,
      pulled: 0,
      reseeded: true,
      failures: [],
    });
  });

  test("a damaged frame stops its workspace with a named error, skips nothing, and spares the others", async () => {
    const { hub } = await hubWithPort();
    const edge = await joined(hub, "edge");
    for (const text of ["first", "damaged", "third"]) await as(hub).remember({ text });
    await as(hub, { workspace: "hr" }).remember({ text: "fine" });
    const swap = hub.parts.store.sql(
      "UPDATE bodies SET bytes = CAST(substr(bytes, 1, 16) || replace(substr(bytes, 17), ?, ?) AS BLOB) WHERE instr(bytes, CAST(? AS BLOB))",
    );
    swap.run("damaged", "altered", "damaged");

    expect(await failure(as(edge).sync())).toMatchObject({
      code: "verify_failed",
      message: expect.stringContaining("fails its hash"),
    });
    expect([await texts(edge), await texts(edge, { workspace: "hr" })]).toEqual([["first"], ["fine"]]);
    expect((await as(edge).status()).links).toMatchObject([{ state: "stopped" }]);

    swap.run("altered", "damaged", "altered");
    await as(edge).sync();
    expect(await digests(edge)).toEqual(await digests(hub));
    expect((await as(edge).status()).links).toMatchObject([{ state: "synced", error: null }]);
  });

  test("a forged signature deep in a batch stops the workspace just before it", async () => {
    const { hub } = await hubWithPort();
    const edge = await joined(hub, "edge");
    const written = await Promise.all(Array.from({ length: 20 }, (_, n) => as(hub).remember({ text: `note ${n}` })));
    const forge =
      "UPDATE frames SET bytes = CAST(substr(bytes, 1, length(bytes) - 8) || zeroblob(8) AS BLOB) WHERE id = unhex(?)";
    hub.parts.store.sql(forge).run(written[12].version);

    expect((await failure(as(edge).sync())).message).toContain("fails its signature");
    expect(await texts(edge)).toHaveLength(12);
  });

  test.each(["dialer", "listener"])(
    "a body that the %s lacks is unavailable until a peer fills it in",
    async (lacking) => {
      const { hub } = await hubWithPort();
      const edge = await joined(hub, "edge");
      const [has, lacks] = lacking === "dialer" ? [hub, edge] : [edge, hub];
      const { id, version } = await as(has, { local: true }).remember({ text: "the text" });
      const [{ frame }] = await has.parts.log.parcels("ops", [version], 1);
      await lacks.parts.log.append({ workspace: "ops", parcels: [{ frame, bodies: [null] }] });
      expect((await as(lacks).status()).unavailable).toBe(1);
      expect(await failure(as(lacks, { local: true }).get({ id }))).toMatchObject({
        message: expect.stringContaining("unavailable"),
      });

      await as(edge).sync();
      expect([await texts(lacks, { local: true }), (await as(lacks).status()).unavailable]).toEqual([["the text"], 0]);
    },
  );

  test("a link moves to a new address only if the same key answers there", async () => {
    const { hub, stop } = await hubWithPort();
    const [edge, other] = [await joined(hub, "edge"), await joined(hub, "other")];
    await stop();
    const node = hub.parts.key.fingerprint;
    expect(await failure(as(edge).linkMove({ node, url: (await listen(other)).url }))).toMatchObject({
      code: "peer_identity_mismatch",
    });
    await as(edge).linkMove({ node, url: (await listen(hub)).url });
    expect(await as(edge).remember({ text: "x" })).toMatchObject({ copies: 2 });
  });

  test("a node away for longer than the window says so on reads, and reseeds by itself", async () => {
    const clock = movableClock(systemClock);
    const { hub } = await hubWithPort({ clock });
    const edge = await joined(hub, "edge", {}, { clock });
    await as(edge).remember({ text: "x" });
    clock.move(31 * 86_400_000);
    expect((await as(edge, { local: true }).list()).freshness).toMatchObject({ needsReseed: true });
    expect((await as(hub).status()).edges).toMatchObject([{ needsReseed: true }]);

    expect(await as(edge).sync()).toMatchObject({ reseeded: true });
    expect((await as(edge, { local: true }).list()).freshness).toMatchObject({ needsReseed: false });
  });
});

describe("a quorum of two in three", () => {
  async function mesh() {
    const first = testNode();
    const ports = [await listen(first)];
    const nodes = [first, await joined(first, "second"), await joined(first, "third")];
    ports.push(await listen(nodes[1]), await listen(nodes[2]));
    for (const [index, node] of nodes.entries()) {
      await as(node).configSet({
        key: "quorum.peers",
        value: ports.filter((_, other) => other !== index).map((port) => port.url),
      });
      await as(node).configSet({ key: "quorum.writes", value: 2 });
      await as(node).sync();
    }
    return { nodes, ports };
  }

  test("a write survives one peer down, is saved but unconfirmed with two, and a retry waits for the same frame", async () => {
    const { nodes, ports } = await mesh();
    await ports[2].stop();
    expect(await as(nodes[0]).remember({ text: "one" })).toMatchObject({ copies: 2 });
    await ports[1].stop();
    const error = await failure(as(nodes[0]).remember({ text: "two" }));
    expect(error).toMatchObject({
      code: "quorum_not_met",
      copies: 1,
      required: 2,
      message: expect.stringContaining("saved"),
    });

    await listen(nodes[1], ports[1].url);
    expect(await as(nodes[0]).remember({ text: "two" })).toMatchObject({ id: error.id, created: false, copies: 2 });
  });

  test("a fresh read sees a write that its node missed, also from an edge of that node", async () => {
    const { nodes, ports } = await mesh();
    const edge = await joined(nodes[0], "edge");
    await ports[0].stop();
    await as(nodes[1]).remember({ text: "confirmed" });
    await ports[1].stop();
    await listen(nodes[0], ports[0].url);
    expect(await texts(nodes[0], { local: true })).toEqual([]);
    expect((await as(edge).list({ fresh: true })).results).toMatchObject([{ text: "confirmed" }]);
  });

  test("two addresses of one node count once", async () => {
    const { nodes, ports } = await mesh();
    await as(nodes[0]).configSet({ key: "quorum.peers", value: [ports[1].url, (await listen(nodes[1])).url] });
    await as(nodes[0]).configSet({ key: "quorum.writes", value: 3 });
    expect(await failure(as(nodes[0]).remember({ text: "x" }))).toMatchObject({ code: "quorum_not_met", copies: 2 });
    expect((await as(nodes[0]).status()).links.filter((link) => link.disagreement)).toHaveLength(2);
  });
});
