import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { freePort, runProgram, sql } from "../../../scripts/postgres/server.js";
import { systemClock } from "../../../src/environment.js";
import { DAY_MS, LIMITS } from "../../../src/limits.js";
import { copyHub } from "../../../src/relay/copy.js";
import { as, digests, joined, listen, movableClock, tempDir, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";
import { listenInTurn, replicas, testRelay, usePostgres } from "./relays.js";

const postgres = usePostgres();
const PEER = "ab".repeat(32);

async function holds(store: string, text: string) {
  return (await runProgram("pg_dump", store)).includes(Buffer.from(text).toString("hex"));
}

test("a challenge from one replica is spent on any, once, and only by its peer", async () => {
  const { a, b } = await replicas(postgres);
  const [here, there] = [a.parts.challenges, b.parts.challenges];
  const challenge = await here.issue(PEER);
  expect(await there.spend("cd".repeat(32), challenge)).toBe(false);
  const spent = await Promise.all([here, there, there].map((each) => each.spend(PEER, challenge)));
  expect(spent.sort()).toEqual([false, false, true]);
  await here.prune();
  expect(await here.spend(PEER, challenge)).toBe(false);
});

test("challenges expire by the database's clock, and none outlives the record of those spent", async () => {
  const clock = movableClock(systemClock);
  const { a, store } = await replicas(postgres, { clock });
  const { challenges } = a.parts;
  clock.move(-2 * LIMITS.challengeLifeMs);
  expect(await challenges.spend(PEER, await challenges.issue(PEER))).toBe(false);
  const challenge = await challenges.issue(PEER);
  expect(await challenges.spend(PEER, challenge)).toBe(true);

  // What a crash or a failover does to unlogged tables.
  await sql(store, "TRUNCATE fleetmem.spent_challenges, fleetmem.challenge_epoch");
  expect(await challenges.spend(PEER, challenge)).toBe(false);
  expect(await challenges.spend(PEER, await challenges.issue(PEER))).toBe(true);

  await sql(store, "INSERT INTO fleetmem.spent_challenges VALUES ('\\x0100')");
  await challenges.prune();
  expect(await sql(store, "SELECT FROM fleetmem.spent_challenges")).toHaveLength(1);
});

test("an invite works once and a revocation at once, whichever replica answers", async () => {
  const { a, b } = await replicas(postgres);
  await listenInTurn([a, b]);
  const { token } = await as(a).invite({ workspaces: ["ops"] });
  const rivals = [testNode(), testNode()];
  const joins = await Promise.allSettled(rivals.map((node) => as(node).join({ token, name: "laptop" })));
  expect(joins.map((each) => each.reason?.code ?? "joined").sort()).toEqual(["joined", "unauthenticated"]);
  const laptop = rivals[joins.findIndex(({ status }) => status === "fulfilled")];
  const ci = await joined(b, "ci", {}, { worker: true });

  await as(laptop).remember({ text: "Staging deploys need the VPN." });
  await as(laptop).sync();
  await expect.poll(() => digests(ci)).toEqual(await digests(laptop));
  expect(await digests(b)).toEqual(await digests(laptop));
  await expect
    .poll(async () => (await as(a).status()).edges)
    .toMatchObject([{ name: "ci" }, { name: "laptop", behind: 0 }]);
  await as(ci).remember({ text: "The VPN is down on Fridays." });
  await expect.poll(async () => (await as(a).status()).edges[1].behind).toBe(1);

  expect(await as(b).revoke({ node: "laptop" })).toMatchObject({ cutOff: ["laptop"] });
  for (const _ of [a, b]) await expect(as(laptop).sync()).rejects.toMatchObject({ code: "forbidden" });
  expect((await as(a).members()).results).toContainEqual(expect.objectContaining({ name: "laptop", admitted: false }));
});

test("old text is collected after the window, unless the clock has jumped", async () => {
  const clock = movableClock(systemClock);
  const { a, b, store } = await replicas(postgres, { clock });
  await listenInTurn([a, b]);
  const edge = await joined(a, "edge");
  const { id } = await as(edge).remember({ text: "The port is 8080." });
  await as(edge).revise({ id, text: "The port is 9090." });
  await as(edge).sync();
  expect(await as(a).configSet({ key: "retention", value: "7d" })).toMatchObject({ value: "7d" });
  expect(await as(b).gc()).toMatchObject({ expired: 0 });

  clock.move(8 * DAY_MS);
  expect(await as(b).gc()).toMatchObject({ expired: 1, erased: 0, pausedUntil: expect.any(String) });
  expect(await holds(store, "The port is 8080.")).toBe(true);
  expect(await as(b).gc({ force: true })).toMatchObject({ erased: 1 });
  expect([await holds(store, "The port is 8080."), await holds(store, "The port is 9090.")]).toEqual([false, true]);
  expect(await digests(a)).toEqual(await digests(edge));
  expect(await as(a).verify()).toMatchObject({ ok: true });
});

test("a purge erases its text on arrival, and is pending while an older transaction can still see it", async () => {
  const { a, b, store } = await replicas(postgres);
  await listenInTurn([a, b]);
  const edge = await joined(a, "edge");
  const { id } = await as(edge).remember({ text: "Her address is 12 Elm Street." });
  await as(edge).sync();
  expect(await holds(store, "12 Elm Street")).toBe(true);
  const backup = new pg.Client(store);
  await backup.connect();
  onTestFinished(() => backup.end());
  await backup.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");

  await as(edge).forget({ id, purge: true });
  await as(edge).sync();
  expect(await holds(store, "12 Elm Street")).toBe(false);
  const pendingAfterGc = async () => (await as(a).gc()) && (await as(b).status()).purges.pending;
  expect(await pendingAfterGc()).toBe(1);
  await backup.query("COMMIT");
  await expect.poll(pendingAfterGc).toBe(0);
});

test.each([
  ["UPDATE changes SET body = body || 'x' WHERE record IS NOT NULL AND position = 2", "has a body that fails its hash"],
  ["UPDATE frames SET bytes = set_byte(bytes, 60, 255 - get_byte(bytes, 60)) WHERE position = 3", "was altered"],
  ["UPDATE frames SET bytes = 'x' WHERE position = 3", "was altered"],
  ["DELETE FROM frames WHERE position = 3", "ends at position 2"],
])("verify finds %s", async (damage, problem) => {
  const { a } = await replicas(postgres);
  await listenInTurn([a]);
  const edge = await joined(a, "edge");
  for (const text of ["one", "two", "three"]) await as(edge).remember({ text });
  await as(edge).sync();
  expect(await as(a).verify()).toMatchObject({ ok: true, frames: 5 });
  await a.parts.database.query(damage);
  expect(await as(a).verify()).toMatchObject({
    ok: false,
    problems: [{ workspace: "ops", message: expect.stringContaining(problem) }],
  });
});

test("after a SQLite hub is copied, its edges carry on without joining or reading again", async () => {
  const hub = testNode();
  const { url, stop } = await listen(hub);
  const [laptop, ci, gone] = [await joined(hub, "laptop"), await joined(hub, "ci"), await joined(hub, "gone")];
  const { id } = await as(laptop).remember({ text: "Superseded." });
  await as(laptop).revise({ id, text: "Current." });
  for (let n = 0; n < LIMITS.relayPageRows + 20; n++) await as(hub).remember({ text: `Fact ${n}.` });
  await as(hub).workspaceSet({ name: "diary", local: true });
  await as(hub, { workspace: "diary" }).remember({ text: "Stays at home." });
  await as(hub).workspaceSet({ name: "ops", governor: "builder", deciders: ["architect"] });
  await as(hub).revoke({ node: "gone" });
  await as(hub).configSet({ key: "retention", value: "90d" });
  const { token } = await as(hub).invite();
  for (const edge of [laptop, ci, laptop]) await as(edge).sync();
  await stop();
  await as(laptop).remember({ text: "Written during the move." });

  const place = { home: hub.parts.home.dir, store: await postgres.createDatabase() };
  await expect(testRelay(place)).rejects.toMatchObject({ hint: expect.stringContaining("store copy") });
  expect(await copyHub(place)).toMatchObject({ workspaces: ["ops"], leftBehind: ["diary"], warnings: [] });
  await expect(copyHub(place)).rejects.toMatchObject({ message: expect.stringContaining("already holds a hub") });
  expect(await holds(place.store, "Stays at home.")).toBe(false);
  const relay = await testRelay(place);
  const [before, after] = [await as(hub).status(), await as(relay).status()];
  expect(after.workspaces).toEqual(before.workspaces.filter(({ local }) => !local));
  expect(after.edges).toEqual(before.edges);
  expect(await as(relay).configGet({ key: "retention" })).toMatchObject({ value: "90d" });

  const [{ traffic }] = (await listenInTurn([relay], url)).servers;
  for (const edge of [laptop, ci]) await as(edge).sync();
  expect(traffic.frames).toEqual({ received: 1, sent: 1 });
  expect(await digests(ci)).toEqual(await digests(laptop));
  for (const node of [relay, laptop, ci])
    expect((await as(node).status()).events).not.toContainEqual(expect.objectContaining({ type: "history_changed" }));
  await expect(as(gone).sync()).rejects.toMatchObject({ code: "forbidden" });
  await as(testNode()).join({ token, name: "late" });
  expect(await as(relay).verify()).toMatchObject({ ok: true });
});

test("the command administers a relay, and says what to do about the rest", async () => {
  const store = await postgres.createDatabase();
  const hub = testHome({ FLEETMEM_STORE: store });
  expect(await hub.error("status")).toMatchObject({
    code: "not_found",
    hint: expect.stringContaining("serve --store"),
  });
  expect(await hub.error("serve", "--api", "127.0.0.1:0")).toMatchObject({ hint: expect.stringContaining("--listen") });
  const { api, fingerprint } = await hub.serve();
  const edge = testHome();
  await edge.join(hub, "laptop");
  await edge.json("remember", "Staging deploys need the VPN.");
  expect(await hub.json("status")).toMatchObject({
    mode: "hub",
    fingerprint,
    workspaces: (await edge.json("status")).workspaces,
  });
  for (const words of [["status"], ["verify"], ["gc"], ["members"], ["config", "list"]])
    expect(await hub.run(words)).toMatchObject({ code: 0 });
  for (const words of [["recall", "vpn"], ["remember", "x"], ["sync"], ["reseed"]]) {
    expect(await hub.error(...words)).toMatchObject({ exit: 2, hint: expect.stringContaining("Use an edge") });
  }
  expect(readdirSync(hub.dir)).toEqual(["node.key", "relay.txt", "serve.json"]);

  expect((await fetch(`${api}/healthz`)).status).toBe(200);
  const metrics = await (await fetch(`${api}/metrics`)).text();
  expect(metrics).toContain('fleetmem_peer_frames_total{direction="received"} 1\n');
  expect(metrics).toContain("fleetmem_frames 3\n");
  expect(await (await fetch(`${api}/v1/status`)).json()).toMatchObject({
    error: { hint: expect.stringContaining("Use an edge") },
  });

  const second = testHome();
  expect(await second.error("serve", "--store", store, "--listen", "127.0.0.1:0")).toMatchObject({
    code: "peer_identity_mismatch",
  });
  expect(existsSync(join(second.dir, "node.key"))).toBe(false);
  const file = join(tempDir(), "hub.key");
  await hub.json("key", "export", file);
  expect(await second.serve("--store", store, "--recover", file)).toMatchObject({ fingerprint });
});

test("a hub whose database is lost comes back from its exported key and an edge, with its revocations", async () => {
  const { a } = await replicas(postgres);
  await listenInTurn([a]);
  const [edge, gone] = [await joined(a, "edge"), await joined(a, "gone")];
  await as(edge).remember({ text: "Staging deploys need the VPN." });
  await as(edge).sync();
  await as(a).revoke({ node: "gone" });
  const { file } = await as(a).keyExport({ file: join(tempDir(), "hub.key") });

  const reborn = testHome({ FLEETMEM_STORE: await postgres.createDatabase() });
  const { listen: url } = await reborn.serve("--recover", file);
  for (const node of [gone, edge]) await as(node).linkMove({ node: a.parts.key.fingerprint, url });
  await expect(as(gone).sync()).rejects.toMatchObject({ code: "forbidden" });
  await as(edge).sync();
  expect((await reborn.json("status")).workspaces).toEqual((await as(edge).status()).workspaces);
});

test("a store that cannot be used is named without its password", async () => {
  const good = new URL(await postgres.createDatabase());
  const altered = (change: object) => Object.assign(new URL(good), change).href;
  const cases = [
    [altered({ password: `${good.password}x` }), { reason: "login" }],
    [altered({ pathname: "/absent" }), { reason: "no_database" }],
    [altered({ port: await freePort() }), { reason: "unreachable" }],
    [good.href.replace("postgres:", "mysql:"), { code: "invalid_input" }],
  ];
  for (const [store, expected] of cases) {
    const error = await testRelay({ store }).catch((thrown) => thrown);
    expect(error).toMatchObject(expected);
    expect(JSON.stringify(error)).not.toContain(good.password);
  }
});
