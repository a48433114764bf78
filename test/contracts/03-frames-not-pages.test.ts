import { expect, test } from "vitest";
import { readSealed } from "../../src/sync/protocol/envelope.js";
import { decodeRequest } from "../../src/sync/protocol/messages.js";
import { PeerServer } from "../../src/sync/server/peer-server.js";
import { as, digests, testNode } from "../support/nodes.js";

test("contract 3: sync moves signed frames over any transport, and nothing of the database", async () => {
  const hub = testNode();
  const server = new PeerServer(hub.host());
  const sent = [];
  // No socket at all: a transport is only a way to carry bytes.
  const send = (request) => {
    sent.push(readSealed(request).body);
    return server.handle(request, new AbortController().signal);
  };
  const transport = { connect: async () => ({ transport: "http", isOpen: () => true, send, close: () => {} }) };
  const edge = testNode({ transport });
  // The two databases share no page: their rows, row numbers and views all differ.
  await as(edge, { workspace: "diary" }).remember({ text: "never leaves this machine" });
  await as(edge).join({ token: (await as(hub).invite({ address: "http://hub" })).token, keepLocal: ["diary"] });
  await as(hub).remember({ text: "from the hub" });
  const { version } = await as(edge).remember({ text: "from the edge" });
  await as(edge).sync();

  const requests = sent.filter((body) => body.length > 0).map(decodeRequest);
  const entries = requests.flatMap((request) => request.parts ?? []).flatMap((part) => part.batch?.entries ?? []);
  const [signed] = await edge.parts.log.parcels("ops", [version], 1);
  expect(entries.filter((entry) => typeof entry !== "string")).toEqual([
    { frame: signed.frame.bytes, bodies: signed.bodies },
  ]);
  expect(await hub.parts.log.parcels("ops", [version], 1)).toEqual([signed]);
  for (const stranger of ["SQLite format", "diary", "never leaves"])
    expect(Buffer.concat(sent).includes(stranger)).toBe(false);

  expect((await digests(edge)).ops).toBe((await digests(hub)).ops);
  expect((await as(hub).recall({ query: "edge" })).results[0].text).toBe("from the edge");
});
