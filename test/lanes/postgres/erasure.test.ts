import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { runProgram, sql } from "../../../scripts/postgres/server.js";
import { systemClock } from "../../../src/environment.js";
import { DAY_MS } from "../../../src/limits.js";
import { decodeFrame, FRAME_FORMAT, signEnvelope } from "../../../src/log/frame.js";
import { Database } from "../../../src/log/postgres/database.js";
import { migrate } from "../../../src/log/postgres/migrate.js";
import { MIGRATIONS } from "../../../src/log/postgres/schema.js";
import { copyHub } from "../../../src/relay/copy.js";
import { tamper } from "../../support/disk.js";
import { parcelIn } from "../../support/log-contract.js";
import { as, digests, joined, movableClock, testNode } from "../../support/nodes.js";
import { PROPOSERS, purge, writePlan } from "../../support/proposals.js";
import { listenInTurn, replicas, testRelay, usePostgres } from "./relays.js";

const postgres = usePostgres();
const SECRET = "xylophonequartz";
const here = (node) => as(node, { local: true });
const gc = (backend) => as(backend).gc({ force: true });

async function holds(store: string, text: string) {
  return (await runProgram("pg_dump", store)).includes(Buffer.from(text).toString("hex"));
}

async function fleet() {
  const clock = movableClock(systemClock);
  const hubClock = movableClock(clock);
  const { a, b, store, home } = await replicas(postgres, { clock: hubClock });
  await listenInTurn([a, b]);
  const edge = (name: string) => joined(a, name, {}, { clock });
  return { a, b, store, home, clock, hubClock, edge };
}

test.each(Object.entries(PROPOSERS).flatMap((way) => [true, false].map((isFirst) => [way[0], isFirst, way[1]])))(
  "a purge reaches a proposal of %s (which arrives first: %s), and spares the next document's",
  async (_, isFirst, propose) => {
    const { a, store, edge } = await fleet();
    const [owner, away] = [await edge("owner"), await edge("away")];
    // The edges stand for release 1, so that only the relay can do it.
    for (const { parts } of [owner, away]) parts.frames.onFolded = () => {};
    const id = await writePlan(owner, "the first plan", true);
    for (const node of [owner, away]) await as(node).sync();
    await propose(away, SECRET);
    await purge(owner, id);
    await writePlan(owner, "a new plan", true);
    await propose(owner, "made for the new plan");
    for (const node of isFirst ? [away, owner, away] : [owner, away, owner]) await as(node).sync();

    expect([await holds(store, SECRET), await holds(store, "made for the new plan")]).toEqual([false, true]);
    for (const node of [owner, away]) {
      expect((await here(node).stateList()).proposals).toMatchObject([{ text: "made for the new plan" }]);
      expect(await digests(node)).toEqual(await digests(a));
    }
    expect(await as(a).status()).toMatchObject({ unavailable: 0 });
    expect(await as(a).verify()).toMatchObject({ ok: true });
  },
);

test("a replica that starts erases the proposals that release 1 left behind", async () => {
  const { a, b, store, home, edge } = await fleet();
  const [owner, away] = [await edge("owner"), await edge("away")];
  for (const { parts } of [owner, away]) parts.frames.onFolded = () => {};
  for (const { parts } of [a, b]) parts.log.parts.onFolded = async () => {};
  const id = await writePlan(owner, "the first plan");
  for (const node of [owner, away]) await as(node).sync();
  await PROPOSERS["release 1"](away, SECRET);
  await purge(owner, id);
  for (const node of [away, owner]) await node.parts.replication.flush({});
  expect(await holds(store, SECRET)).toBe(true);
  await testRelay({ store, home });
  expect(await holds(store, SECRET)).toBe(false);
});

test("expired text is collected by the setting, a late renewal wins, and a newcomer stops asking", async () => {
  const { a, b, store, clock, edge } = await fleet();
  const writer = await edge("writer");
  const renewed = await as(writer).remember({ text: "renewed", expires: "10d" });
  await as(writer).remember({ text: SECRET, expires: "10d" });
  await as(writer).sync();
  await here(writer).revise({ id: renewed.id, text: "renewed", expires: "400d" });
  clock.move(41 * DAY_MS);
  expect(await gc(a)).toMatchObject({ expired: 0 });
  await as(b).configSet({ key: "retention.expired", value: "collect" });
  expect(await gc(a)).toMatchObject({ expired: 2, erased: 2 });

  await as(writer).sync();
  const newcomer = await edge("newcomer");
  expect(await holds(store, SECRET)).toBe(false);
  for (const node of [a, newcomer]) {
    expect(await as(node).status()).toMatchObject({ unavailable: 0, workspaces: [{ memories: 1, conflicts: 0 }] });
    expect(await digests(node)).toEqual(await digests(writer));
  }
});

test("the relay stops asking for what an edge collected, and fetches again what its own wrong clock did", async () => {
  const { a, store, clock, hubClock, edge } = await fleet();
  const writer = await edge("writer");
  for (const node of [a, writer]) await as(node).configSet({ key: "retention.expired", value: "collect" });
  await here(writer).remember({ text: "short", expires: "1d" });
  await here(writer).remember({ text: SECRET, expires: "100d" });
  clock.move(32 * DAY_MS);
  expect(await gc(writer)).toMatchObject({ erased: 1 });
  await as(writer).sync();
  expect(await as(a).status()).toMatchObject({ unavailable: 0 });

  hubClock.move(400 * DAY_MS);
  expect(await gc(a)).toMatchObject({ erased: 1 });
  hubClock.move(-400 * DAY_MS);
  await gc(a);
  await as(writer).sync();
  expect(await holds(store, SECRET)).toBe(true);
  expect(await as(a).status()).toMatchObject({ unavailable: 0, workspaces: [{ memories: 1 }] });
});

test.each([-365, 9000])("a forget that is stored while the clock is %i days out has its window", async (days) => {
  const { a, clock, hubClock, edge } = await fleet();
  const writer = await edge("writer");
  await here(writer).forget({ id: (await here(writer).remember({ text: "a mistake" })).id });
  const { log } = writer.parts;
  const parcels = await log.parcels(
    "ops",
    (await log.entries("ops", 0, 9)).map(({ id }) => id),
    1e6,
  );
  hubClock.move(days * DAY_MS);
  await a.parts.log.append({ workspace: "ops", parcels });
  hubClock.move(-days * DAY_MS);
  expect(await gc(a)).toMatchObject({ erased: 0 });
  clock.move(31 * DAY_MS);
  expect(await gc(a)).toMatchObject({ erased: 1 });
});

test("an upgrade folds unread frames, after checking their bodies and grants", async () => {
  const { a, store, home, edge } = await fleet();
  const writer = await edge("writer");
  await here(writer).forget({ id: (await here(writer).remember({ text: SECRET })).id });
  for (const text of ["Deploys run at noon.", "Deploys need the VPN."]) await here(writer).remember({ text });
  await as(writer).sync();
  await a.parts.log.append({ workspace: "ops", parcels: [parcelIn("ops")] });
  // As a release that could read none of them would have stored them.
  const ops = "(SELECT id FROM logs WHERE workspace = 'ops')";
  await sql(
    store,
    `SET search_path = fleetmem; UPDATE frames SET unread = true WHERE log = ${ops};
     UPDATE logs SET (memories, conflicts, sum) = (0, 0, 0); DELETE FROM changes WHERE body IS NULL;
     UPDATE changes SET (kind, action, time, retired_at, superseded, missing, record, frame, owner, parents)
       = (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
     UPDATE changes SET body = body || 'dawn' WHERE position('noon' IN body) > 0`,
  );
  const upgraded = await testRelay({ store, home });
  expect(await as(upgraded).status()).toMatchObject({ unread: 1, unavailable: 1, events: [{ type: "fold_refused" }] });
  expect(await digests(upgraded)).toEqual(await digests(writer));
  expect(await holds(store, "dawn")).toBe(false);
});

test("bodies beside a malformed header are not stored, and a damaged hub is not copied", async () => {
  const { a, store } = await replicas(postgres);
  const frame = decodeFrame(signEnvelope(a.parts.key, "ops", FRAME_FORMAT, Buffer.from("no header")).bytes);
  expect(await a.parts.log.append({ workspace: "ops", parcels: [{ frame, bodies: [Buffer.from(SECRET)] }] })).toBe(1);
  expect(await holds(store, SECRET)).toBe(false);

  const hub = testNode();
  await as(hub).remember({ text: "Deploys run at noon." });
  await hub.close();
  tamper(hub.parts.store.file, "UPDATE bodies SET bytes = CAST(replace(bytes, 'noon', 'dawn') AS BLOB)");
  const copied = copyHub({ home: hub.parts.home.dir, store: await postgres.createDatabase() });
  await expect(copied).rejects.toMatchObject({ code: "verify_failed" });
});

test("a replica that outlives a migration writes nothing more, and is told to restart", async () => {
  const { a, store } = await replicas(postgres);
  const append = () => a.parts.log.append({ workspace: "ops", parcels: [parcelIn("ops")] });
  await append();
  const release1 = new pg.Client(store);
  await release1.connect();
  onTestFinished(() => release1.end());
  await release1.query(
    "SET search_path = fleetmem; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off",
  );
  await expect(release1.query("UPDATE logs SET position = position")).rejects.toThrow("restart it");

  const database = new Database(store);
  onTestFinished(() => database.close());
  await migrate(database, [...MIGRATIONS, "CREATE TABLE later ()"]);
  const refusal = { code: "storage_failed", reason: "newer" };
  await expect(append()).rejects.toMatchObject({ ...refusal, hint: expect.stringContaining("restart") });
  await expect(as(a).configSet({ key: "retention", value: "1d" })).rejects.toMatchObject(refusal);
  expect(await a.parts.log.entries("ops", 0, 9)).toHaveLength(1);
});
