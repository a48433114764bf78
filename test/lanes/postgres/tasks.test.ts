import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyHub } from "../../../src/relay/copy.js";
import { as, digests, failure, joined, listen, tempDir, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";
import { deploy } from "./deployment.js";
import { listenInTurn, replicas, testRelay, usePostgres } from "./relays.js";

const postgres = usePostgres();
const TASKS = 500;
const PATIENTLY = { timeout: 200_000, interval: 100 };

/** What the voters answer to a claim, whatever the node knows of the task from frames. */
async function askFor(node, task: string) {
  const holder = { node: node.parts.key.fingerprint, agent: "builder", session: "rival" };
  const terms = { fence: Date.now() + 60_000, attempt: "0".repeat(32), leaseMs: 60_000, again: false };
  return (await node.parts.voting()).ask({ ask: "claim", workspace: "ops", tasks: [task], holder, ...terms });
}

/** One task that is held and one that is done. */
async function promise(edge) {
  const [held, done] = [await as(edge).taskAdd({ title: "Held" }), await as(edge).taskAdd({ title: "Done" })];
  const { fence } = await as(edge).taskClaim({ id: held.id });
  await as(edge).taskClaim({ id: done.id });
  await as(edge).taskDone({ id: done.id });
  return { held: held.id, done: done.id, fence };
}

async function expectKept({ held, done, fence }, edge, rival) {
  expect(await failure(as(rival).taskClaim({ id: held }))).toMatchObject({ code: "already_claimed" });
  expect(await askFor(rival, held)).toMatchObject({ outcome: "refused", answers: [{ taken: [{ lease: { fence } }] }] });
  const { outcome, answers } = await askFor(rival, done);
  expect([outcome, answers[0].taken]).toEqual(["refused", [{ task: done }]]);
  expect(await as(edge).taskRenew({ id: held })).toMatchObject({ fence });
  expect(await as(edge).taskDone({ id: held })).toMatchObject({ created: true, copies: 2 });
}

test("two replicas grant one lease between them", async () => {
  const { a, b } = await replicas(postgres);
  await listenInTurn([a, b]);
  const edges = await Promise.all(["w", "x", "y", "z"].map((name) => joined(a, name)));
  for (let round = 0; round < 10; round++) {
    const { id } = await as(edges[0]).taskAdd({ title: `Job ${round}` });
    const tries = await Promise.allSettled(edges.map((edge) => as(edge).taskClaim({ id })));
    const outcomes = tries.map(({ value, reason }) => value?.task.state ?? reason.code);
    expect(outcomes.sort()).toEqual(["already_claimed", "already_claimed", "already_claimed", "claimed"]);
  }
});

test("a lease and a finish outlast the replicas, and a crash of the database", async () => {
  const { a, b, store, home } = await replicas(postgres);
  const { url, stop } = await listenInTurn([a, b]);
  const [edge, rival] = [await joined(a, "edge"), await joined(a, "rival")];
  const promised = await promise(edge);
  await stop();
  await Promise.all([a.close(), b.close()]);
  await postgres.crash();
  await listenInTurn([await testRelay({ store, home })], url);
  await expectKept(promised, edge, rival);
});

test("a SQLite hub's leases and finishes are copied with it", async () => {
  const hub = testNode();
  const { url, stop } = await listen(hub);
  const [edge, rival] = [await joined(hub, "edge"), await joined(hub, "rival")];
  const promised = await promise(edge);
  await stop();
  const place = { home: hub.parts.home.dir, store: await postgres.createDatabase() };
  await copyHub(place);
  await listenInTurn([await testRelay(place)], url);
  await expectKept(promised, edge, rival);
});

test("20 workers on 4 nodes confirm each of 500 tasks once, while workers, a voter and a replica are killed", {
  timeout: 300_000,
}, async () => {
  const { hub, replicas, startReplica, trust } = await deploy(await postgres.createDatabase());
  const member = async (name: string) => {
    const home = testHome(trust);
    await home.join(hub, name);
    return { home, served: await home.serve(), node: testNode({ home: home.dir }) };
  };
  const all = await Promise.all(["v1", "v2", "a", "b", "c", "d"].map(member));
  const [voters, nodes] = [all.slice(0, 2), all.slice(2)];
  for (const { home } of all) await home.json("sync");
  await Promise.all(
    nodes.map(async ({ home }) => {
      for (const { served } of voters) await home.json("link", "add", served.listen);
    }),
  );
  // The hub dials nobody, so the change is made by an admin that reaches all three.
  const admin = testHome(trust);
  await admin.join(hub, "admin", "--admin");
  for (const { served } of voters) await admin.json("link", "add", served.listen);
  const set = await admin.json("voters", "set", replicas[0].fingerprint, "v1", "v2");
  expect(set.voters.map(({ counts }) => counts)).toEqual([true, true, true]);

  const local = ({ node }) => as(node, { local: true });
  const list = async (one, state?: string) => (await local(one).taskList({ state, limit: 1000 })).results;
  const adding = Array.from({ length: TASKS }, (_, n) => local(nodes[0]).taskAdd({ title: `Job ${n}` }));
  const ids = (await Promise.all(adding)).map(({ id }) => id);
  for (const { home } of nodes) await home.json("sync");

  // A job notes that it ran. A doomed worker's job then kills that worker, which so dies holding a task.
  const ledger = join(tempDir(), "ran");
  writeFileSync(ledger, "");
  const runs = () => readFileSync(ledger, "utf8").split("\n").filter(Boolean);
  const note = 'printf "%s\\n" "$FLEETMEM_TASK" >> "$LEDGER"';
  const start = (n: number, script: string) =>
    nodes[n % nodes.length].home.start(
      ["task", "run", "--loop", "--lease", "10s", "--json", "--", "sh", "-c", script],
      {
        input: "",
        env: { LEDGER: ledger, FLEETMEM_SESSION: `worker-${n}` },
      },
    );
  const doomed = [0, 1, 2, 3].map((n) => start(n, `${note}; kill -9 $PPID`));
  const workers = Array.from({ length: 16 }, (_, n) => start(4 + n, note));
  const reached = (count: number) => expect.poll(() => runs().length, PATIENTLY).toBeGreaterThanOrEqual(count);
  for (const { exited } of doomed) expect(await exited).toMatchObject({ signal: "SIGKILL" });
  workers.push(...[20, 21, 22, 23].map((n) => start(n, note)));

  await reached(100);
  await voters[0].served.stop("SIGKILL");
  // Every majority now needs the hub.
  await reached(175);
  await replicas[0].stop("SIGKILL");
  await reached(250);
  await Promise.all([
    voters[0].home.serve("--listen", voters[0].served.listen),
    startReplica(new URL(replicas[0].listen).port),
  ]);
  await voters[1].served.stop("SIGKILL");

  const ended = await Promise.all(workers.map(({ exited }) => exited));
  expect(ended.filter(({ code }) => code !== 0)).toEqual([]);
  const confirmed = ended.flatMap(({ json }) => json.results).filter((result) => result.confirmed);
  expect(confirmed.map(({ id }) => id).sort()).toEqual(ids.toSorted());
  expect(runs().length).toBeGreaterThanOrEqual(TASKS + doomed.length);

  // Every node shows the confirmed finish as the result.
  const results = (tasks) => Object.fromEntries(tasks.map(({ id, state, fence }) => [id, [state, fence]]));
  for (const one of nodes) await expect.poll(async () => results(await list(one))).toEqual(results(confirmed));
  const digest = await hub.digest("ops");
  for (const { node } of [...nodes, voters[0]]) await expect.poll(async () => (await digests(node)).ops).toBe(digest);
  expect(await hub.json("verify")).toMatchObject({ ok: true });
});
