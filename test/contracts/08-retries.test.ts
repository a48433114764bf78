import { expect, test } from "vitest";
import { socketTransport } from "../../src/sync/transports/dial.js";
import { as, digests, joined, listen, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";

test("contract 8: a call times out and is made again, on this machine and on another", async () => {
  const [hub, a, b] = [testHome(), testHome(), testHome()];
  await hub.serve("--listen", "127.0.0.1:0");
  await a.join(hub, "a");
  await b.join(hub, "b");
  const keyed = ["remember", "The release is on Friday.", "--key", "release-day"];

  const racing = await Promise.all([a.json(...keyed), a.json(...keyed), a.json(...keyed, "--session", "run-2")]);
  expect(racing.filter((result) => result.created)).toHaveLength(1);
  // b has not heard of it yet, so it writes a frame of its own: the two meet in one record.
  const elsewhere = await b.json(...keyed, "--local");
  const unkeyed = [await a.json("remember", "No key here."), await a.json("remember", "No key here.")];
  for (const edge of [a, b, a]) await edge.json("sync");

  expect(new Set([...racing, elsewhere].map((result) => result.id)).size).toBe(1);
  expect(unkeyed[1]).toMatchObject({ id: unkeyed[0].id, created: false });
  expect(await b.json("list")).toMatchObject({ total: 2, results: [{ conflicts: [] }, { conflicts: [] }] });
  expect(await b.error("remember", "The release is on Monday.", "--key", "release-day")).toMatchObject({
    code: "key_reused",
    exit: 5,
  });
});

test("contract 8: the hub stores a frame, its answer is lost, and the frame is sent again", async () => {
  const hub = testNode();
  await listen(hub);
  let deliveries = 0;
  const connect = async (...args) => {
    const connection = await socketTransport.connect(...args);
    const send = async (request) => {
      const response = await connection.send(request);
      if (!request.includes("sent twice") || ++deliveries > 1) return response;
      connection.close();
      return connection.send(request);
    };
    return { ...connection, send };
  };
  const edge = await joined(hub, "edge", {}, { transport: { connect } });

  await as(edge, { local: true }).remember({ text: "sent twice" });
  await as(edge).sync();

  expect(deliveries).toBe(2);
  expect(await hub.parts.log.entries("ops", 0, 9)).toHaveLength(1);
  expect(await digests(hub)).toEqual(await digests(edge));
});
