import { randomBytes } from "node:crypto";
import fc from "fast-check";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { sql } from "../../../scripts/postgres/server.js";
import { systemClock } from "../../../src/environment.js";
import { DOCUMENT } from "../../../src/features/documents/kinds.js";
import { MEMORY } from "../../../src/features/memory/kinds.js";
import { ACTION } from "../../../src/log/header.js";
import { randomLogId, randomRecordId } from "../../../src/log/ids.js";
import { Database } from "../../../src/log/postgres/database.js";
import { migrate } from "../../../src/log/postgres/migrate.js";
import { MIGRATIONS } from "../../../src/log/postgres/schema.js";
import { logContract, parcelIn } from "../../support/log-contract.js";
import { as, testNode } from "../../support/nodes.js";
import { LISTENING, replicas, usePostgres } from "./relays.js";

const postgres = usePostgres();

describe("the log's contract", () => {
  logContract(async () => {
    const { a, b } = await replicas(postgres);
    return { log: a.parts.log, twin: b.parts.log, events: async () => (await a.call("status", {})).events };
  });
});

test("transactions that commit out of order never make a cursor skip a frame", async () => {
  const { a, b, store } = await replicas(postgres);
  const [first, slow, quick, elsewhere] = ["ops", "ops", "ops", "web"].map((workspace) => parcelIn(workspace));
  await a.parts.log.append({ workspace: "ops", parcels: [first] });

  // The slow transaction has its position and its rows, and then stalls on the cursor that it moves last.
  const blocker = new pg.Client(store);
  await blocker.connect();
  onTestFinished(() => blocker.end());
  await blocker.query("BEGIN; LOCK fleetmem.cursors IN SHARE MODE");
  const waiting = async () =>
    (await sql(store, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"))
      .length;
  const from = {
    peer: first.frame.signer,
    cursor: { logId: randomLogId(randomBytes), position: 1, chain: first.frame.id },
  };
  const appends = [a.parts.log.append({ workspace: "ops", parcels: [slow], from })];
  await expect.poll(waiting).toBe(1);
  appends.push(b.parts.log.append({ workspace: "ops", parcels: [quick] }));
  await expect.poll(waiting).toBe(2);

  // Another workspace does overtake it. In its own, a reader sees neither frame, and so cannot pass the slow one.
  expect(await b.parts.log.append({ workspace: "web", parcels: [elsewhere] })).toBe(1);
  expect(await b.parts.log.entries("ops", 1, 10)).toEqual([]);
  await blocker.query("COMMIT");
  await Promise.all(appends);
  expect(await b.parts.log.entries("ops", 1, 10)).toMatchObject([
    { position: 2, id: slow.frame.id },
    { position: 3, id: quick.frame.id },
  ]);
});

test("a delivery that fails leaves no gap, and spares those that shared its commit", async () => {
  const { a, store } = await replicas(postgres);
  const parcels = [parcelIn("ops"), parcelIn("ops"), parcelIn("ops")];
  await sql(store, `ALTER TABLE fleetmem.changes ADD CHECK (frame <> '\\x${parcels[1].frame.id}')`);
  const results = await Promise.allSettled(
    parcels.map((parcel) => a.parts.log.append({ workspace: "ops", parcels: [parcel] })),
  );
  expect(results).toMatchObject([{ value: 1 }, { reason: { code: "storage_failed" } }, { value: 1 }]);
  expect((await a.parts.log.entries("ops", 0, 10)).map(({ position }) => position)).toEqual([1, 2]);
});

test("a replica hears of another's append by NOTIFY alone, also after losing its LISTEN connection", async () => {
  // With no timer of several seconds, the sweep of heads runs only once on each connection.
  const clock = {
    ...systemClock,
    after: (ms, task, options) => (ms >= 2000 ? () => {} : systemClock.after(ms, task, options)),
  };
  const { a, b, store } = await replicas(postgres, { clock });
  const heard = new Set();
  a.parts.log.watch((workspace) => heard.add(workspace));
  const append = async (workspace) => {
    await b.parts.log.append({ workspace, parcels: [parcelIn(workspace)] });
    await expect.poll(() => heard).toContain(workspace);
  };
  await append("first");
  await sql(store, "NOTIFY fleetmem, 'not ours, and \"no\" name at all \\'");
  await append("second");
  expect(await sql(store, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${LISTENING}`)).toHaveLength(1);
  await append("while it was away");
  await append("afterwards");
});

test("replicas that start together migrate once, and an older release refuses the result", async () => {
  const store = await postgres.createDatabase();
  const databases = Array.from({ length: 6 }, () => new Database(store));
  onTestFinished(() => Promise.all(databases.map((database) => database.close())));
  await Promise.all(databases.map((database) => migrate(database)));
  const later = [...MIGRATIONS, "CREATE TABLE later AS SELECT 1 AS one"];
  await Promise.all(databases.map((database) => migrate(database, later)));
  expect(await sql(store, "SELECT * FROM fleetmem.migrations")).toHaveLength(later.length);
  await expect(migrate(databases[0])).rejects.toMatchObject({ code: "storage_failed", reason: "newer" });
});

test("in any order and grouping, the relay keeps, wants and retires the same bodies as SQLite", async () => {
  const { a, store } = await replicas(postgres);
  const node = testNode();
  const step = fc.record({
    record: fc.nat(2),
    action: fc.constantFrom(...[1, 1, 1, 1, 1, 2, 2, 3, 4]),
    parents: fc.array(fc.nat(), { maxLength: 3 }),
    text: fc.constantFrom("a", "b"),
    expiresAt: fc.constantFrom(undefined, 1),
    isBare: fc.boolean(),
    order: fc.nat(),
    endsGroup: fc.boolean(),
  });
  let runs = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 14, size: "max" }), async (steps) => {
    const workspace = `run-${runs++}`;
    const records = [MEMORY, DOCUMENT, DOCUMENT].map((kind) => ({
      kind,
      id: randomRecordId(randomBytes),
      versions: [],
    }));
    const written = steps.map((each) => {
      const { kind, id, versions } = records[each.record];
      const action = each.action === ACTION.append && kind === MEMORY ? ACTION.put : each.action;
      const parents = versions.length > 0 ? [...new Set(each.parents.map((n) => versions[n % versions.length]))] : [];
      const content =
        action <= ACTION.append
          ? { text: each.text, subject: "s", path: "p", at: 0, expiresAt: each.expiresAt }
          : undefined;
      const parcel = parcelIn(workspace, { record: id, kind, action, parents, content });
      versions.push(parcel.frame.id);
      return { ...each, parcel };
    });
    const ids = written.map(({ parcel }) => parcel.frame.id);
    const stateOf = async (backend) => ({
      bodies: (await backend.parts.log.parcels(workspace, ids, 1e6)).map(({ bodies }) => bodies),
      missing: (await backend.parts.log.missingBodies(workspace, 99)).map(({ frame }) => frame).sort(),
      report: (await as(backend).workspaceList()).results.find(({ name }) => name === workspace),
    });
    let parcels = [];
    const ordered = written.toSorted((x, y) => x.order - y.order);
    for (const each of ordered) {
      parcels.push(each.isBare ? { frame: each.parcel.frame, bodies: [null] } : each.parcel);
      if (!each.endsGroup && each !== ordered.at(-1)) continue;
      for (const { parts } of [a, node]) await parts.log.append({ workspace, parcels });
      parcels = [];
    }
    expect(await stateOf(a)).toEqual(await stateOf(node));
    const bodies = written.flatMap(({ parcel }) =>
      parcel.bodies[0] ? { frame: parcel.frame.id, index: 0, bytes: parcel.bodies[0] } : [],
    );
    expect(await a.parts.log.fillBodies(workspace, bodies)).toBe(await node.parts.log.fillBodies(workspace, bodies));
    expect(await stateOf(a)).toEqual(await stateOf(node));
  });
  await fc.assert(property, { seed: 9, numRuns: 60 });
  const retired = node.parts.store.sql("SELECT * FROM retired_bodies").all().length;
  expect(retired).toBeGreaterThan(0);
  expect(await sql(store, "SELECT FROM fleetmem.changes WHERE retired_at IS NOT NULL")).toHaveLength(retired);
});
