import { expect, test } from "vitest";
import { saveSettings } from "../../../src/relay/settings.js";
import { OWN_SOFTWARE } from "../../../src/release.js";
import { PeerServer } from "../../../src/sync/server/peer-server.js";
import { listenForPeers } from "../../../src/sync/transports/listen.js";
import { as, joined } from "../../support/nodes.js";
import { listenInTurn, replicas, testRelay, usePostgres } from "./relays.js";

const postgres = usePostgres();
const PLAN = { path: "plan.md", text: "Ship on Friday." };
const verdictAt = async (node) => (await as(node).stateList({ fresh: true })).guard.verdict;

/** A hub whose database is lost after one edge has written, and which starts again on an empty one. */
async function lostRelay() {
  const old = await testRelay({ store: await postgres.createDatabase() });
  const server = new PeerServer(old.host());
  const port = await listenForPeers(server.handle, { address: "127.0.0.1:0", key: old.parts.key });
  await saveSettings(old.parts.database.query, { served: { address: port.url, pinned: true } });
  const [writer, reader] = [await joined(old, "writer"), await joined(old, "reader")];
  await as(writer).stateWrite(PLAN);
  server.close();
  await port.close();
  const { a, b } = await replicas(postgres, { home: old.parts.home.dir });
  await listenInTurn([a, b], port.url);
  return { a, b, writer, reader };
}

test("a relay on an empty database vouches for nothing until its members are back, on every replica", async () => {
  const { a, b, writer, reader } = await lostRelay();
  await as(reader).sync();
  expect(await verdictAt(reader)).toBe("USE_STALE_FALLBACK");
  for (const relay of [a, b])
    expect(await as(relay).status()).toMatchObject({ needsReseed: true, awaited: [{ name: "writer" }] });
  await as(writer).sync();
  expect(await as(reader).stateRead({ paths: [PLAN.path] })).toMatchObject({
    documents: [PLAN],
    guard: { verdict: "PEER_AVAILABLE" },
  });
  for (const relay of [a, b]) expect(await as(relay).status()).toMatchObject({ needsReseed: false, awaited: [] });
});

test("an admin can give up on a relay's members", async () => {
  const { a, reader } = await lostRelay();
  await as(reader).sync();
  expect((await as(a).reseed({ giveUp: true })).warnings).toEqual([expect.stringContaining("writer")]);
  expect(await verdictAt(reader)).toBe("PEER_AVAILABLE");
});

test("a relay knows its edges' releases, and a new one waits for nobody", async () => {
  const { a, b } = await replicas(postgres);
  await listenInTurn([a, b]);
  const [edge, old] = [await joined(a, "edge"), await joined(a, "old")];
  await b.parts.activity.save();
  a.parts.activity.note(old.parts.key.fingerprint, [], { release: "0.1.0", capabilities: [] });
  await a.parts.activity.save();
  expect(await as(b).status()).toMatchObject({
    needsReseed: false,
    edges: [{ release: OWN_SOFTWARE.release, lacks: [] }, { release: "0.1.0" }],
  });
  const { id } = await as(edge).stateWrite(PLAN);
  expect(await as(edge).forget({ id, purge: true })).toMatchObject({ mustUpgrade: ["old"] });
});
