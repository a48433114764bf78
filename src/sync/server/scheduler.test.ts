import { expect, onTestFinished, test } from "vitest";
import { as, joined, listen, testNode } from "../../../test/support/nodes.js";
import { systemClock, systemEnvironment } from "../../environment.js";
import { LIMITS } from "../../limits.js";
import { PeerScheduler } from "./scheduler.js";

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test("a peer that floods gets one bulk turn for each of another's", async () => {
  const turns = new PeerScheduler(systemClock);
  const order: string[] = [];
  const send = (peer: string, count: number) =>
    Array.from({ length: count }, () =>
      turns.admit(peer, "exchange", (turn) => turn(true, async () => order.push(peer))),
    );
  await Promise.all([...send("flood", 50), ...send("a", 2), ...send("b", 2)]);
  expect(order.slice(0, 6).sort()).toEqual(["a", "a", "b", "b", "flood", "flood"]);
});

test("a peer with too many requests open is refused, alone, until some end", async () => {
  const turns = new PeerScheduler(systemClock);
  const { open, opened } = gate();
  let running = 0;
  const hold = () =>
    turns.admit("flood", "exchange", (turn) =>
      turn(false, async () => {
        running++;
        await opened;
      }),
    );
  const held = Array.from({ length: LIMITS.peerExchangesOpen }, hold);
  await expect(hold()).rejects.toMatchObject({ code: "rate_limited" });
  expect(await turns.admit("other", "exchange", (turn) => turn(false, async () => "served"))).toBe("served");
  expect(running).toBe(LIMITS.peerTurnsAtOnce);
  open();
  await Promise.all(held);
  await hold();
});

test("while imports take every bulk turn, a small write still passes through the hub", async () => {
  const hub = testNode();
  await listen(hub);
  const importers = [];
  for (let n = 0; n <= LIMITS.bulkTurnsAtOnce; n++) importers.push(await joined(hub, `importer-${n}`));
  const [writer, reader] = [await joined(hub, "writer"), await joined(hub, "reader")];
  const { open, opened } = gate();
  onTestFinished(open);
  const { log } = hub.parts;
  const append = log.append.bind(log);
  let stalled = 0;
  log.append = async (delivery) => {
    if (delivery.parcels.length > LIMITS.lightEntries && ++stalled) await opened;
    return append(delivery);
  };
  for (const importer of importers) {
    const local = as(importer, { workspace: "archive", local: true });
    for (let n = 0; n <= LIMITS.lightEntries; n++) await local.remember({ text: `Old note ${n}.` });
  }
  const imports = importers.map((importer) => as(importer).sync());
  await expect.poll(() => stalled).toBe(LIMITS.bulkTurnsAtOnce);

  await as(writer, { local: true }).remember({ text: "Staging is down." });
  expect(await as(writer).sync()).toMatchObject({ pushed: 1 });
  expect(await as(reader).sync()).toMatchObject({ pulled: 1 });
  expect(stalled).toBe(LIMITS.bulkTurnsAtOnce);
  open();
  await Promise.all(imports);
  expect(stalled).toBe(importers.length);
});

test("an idle edge holds one connection, however many workspaces it has", async () => {
  const hub = testNode();
  await listen(hub);
  const connections = [];
  const connect = async (target, signal) => {
    connections.push(await systemEnvironment().transport.connect(target, signal));
    return connections.at(-1);
  };
  const hurried = (ms, task, options) => systemClock.after(ms === LIMITS.idleConnectionMs ? 100 : ms, task, options);
  const edge = await joined(
    hub,
    "edge",
    {},
    { worker: true, transport: { connect }, clock: { ...systemClock, after: hurried } },
  );
  for (let n = 0; n < 20; n++) await as(n % 2 ? hub : edge, { workspace: `team-${n}` }).remember({ text: "Hello." });
  for (const node of [hub, edge]) await expect.poll(async () => (await as(node).status()).workspaces).toHaveLength(20);
  await expect.poll(() => connections.filter((connection) => connection.isOpen()).length).toBe(1);
});
