import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runProgram, sql } from "../../../scripts/postgres/server.js";
import { as, digests, testNode } from "../../support/nodes.js";
import { tempDir, testHome } from "../../support/processes.js";
import { deploy } from "./deployment.js";
import { LISTENING, usePostgres } from "./relays.js";

const postgres = usePostgres();
const WORKSPACES = ["ops", "web"];
const WRITE_EVERY_MS = 40;
const PATIENTLY = { timeout: 90_000, interval: 100 };

test("edges that write throughout lose and double nothing, whatever befalls the hub", {
  timeout: 300_000,
}, async () => {
  const store = await postgres.createDatabase();
  const { hub, replicas, startReplica, trust } = await deploy(store);
  // Each edge is a `serve` that syncs through nginx, and this process writing to the same home as an agent would.
  const edges = await Promise.all(
    ["a", "b", "c"].map(async (name) => {
      const home = testHome(trust);
      await home.join(hub, name);
      await home.serve();
      return testNode({ home: home.dir });
    }),
  );
  const on = (edge, workspace) => as(edge, { workspace, local: true });
  const acknowledged = new Map(WORKSPACES.map((workspace) => [workspace, []]));
  const writes = [];
  const write = async (edge, workspace) => {
    const { id } = await on(edge, workspace).remember({ text: `Write ${writes.length}.` });
    acknowledged.get(workspace).push(id);
    return { id, workspace };
  };
  const writer = setInterval(
    () => writes.push(write(edges[writes.length % 3], WORKSPACES[writes.length % 2])),
    WRITE_EVERY_MS,
  );
  onTestFinished(() => clearInterval(writer));

  /** A new write by each edge reaches all the others. */
  const flows = async () => {
    const marks = [];
    for (const edge of edges) {
      writes.push(write(edge, "ops"));
      marks.push(await writes.at(-1));
    }
    const reads = () => Promise.allSettled(edges.flatMap((edge) => marks.map(({ id }) => on(edge, "ops").get({ id }))));
    await expect.poll(async () => (await reads()).filter(({ reason }) => reason).length, PATIENTLY).toBe(0);
  };
  await flows();
  for (const { api } of replicas)
    expect(await (await fetch(`${api}/metrics`)).text()).toMatch(/type="exchange"} [1-9]/);
  const dump = join(tempDir(), "hub.dump");
  await runProgram("pg_dump", "--format=custom", "--file", dump, store);

  await replicas[0].stop("SIGKILL");
  await flows();
  await startReplica(new URL(replicas[0].listen).port);

  await postgres.crash();
  await flows();

  await expect.poll(() => sql(store, `SELECT FROM pg_stat_activity WHERE ${LISTENING}`), PATIENTLY).toHaveLength(2);
  await sql(store, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${LISTENING}`);
  await flows();

  // Under running replicas, with which the restore may deadlock. It then changes nothing, and is run again.
  const restore = () =>
    runProgram("pg_restore", "--clean", "--single-transaction", "--dbname", store, dump).catch(String);
  await expect.poll(restore, PATIENTLY).toBe("");
  await flows();

  clearInterval(writer);
  await Promise.all(writes);
  const counts = Object.fromEntries([...acknowledged].map(([workspace, ids]) => [workspace, ids.length]));
  const logs = "SELECT workspace, position::integer FROM fleetmem.logs WHERE workspace = ANY($1)";
  const framesOnHub = async () => Object.fromEntries((await sql(store, logs, WORKSPACES)).map(Object.values));
  await expect.poll(framesOnHub, PATIENTLY).toEqual(counts);
  const status = await hub.json("status");
  expect(status.events).toContainEqual(expect.objectContaining({ type: "history_changed" }));
  for (const edge of edges) {
    await expect
      .poll(() => digests(edge), PATIENTLY)
      .toEqual(Object.fromEntries(status.workspaces.map(({ name, digest }) => [name, digest])));
    for (const [workspace, ids] of acknowledged) {
      const held = [];
      for (let after: string | null | undefined; after !== null; ) {
        const page = await on(edge, workspace).list({ limit: 1000, after });
        held.push(...page.results.map(({ id }) => id));
        after = page.next;
      }
      expect(held.sort()).toEqual(ids.sort());
    }
  }
  expect(await hub.json("verify")).toMatchObject({ ok: true });
});
