import { serveMesh } from "../../scripts/fleet/home.js";
import { putStep } from "../../src/features/tasks/task.js";
import { randomRecordId } from "../../src/log/ids.js";
import { agentName, workspaceName } from "../../src/names.js";
import { openNode } from "../../src/node.js";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY, newMemory } from "../harness/product.js";
import { type Contender, race } from "../harness/race.js";
import { cost, type Row, speed } from "../harness/row.js";
import { copyFolder } from "../harness/stock.js";
import type { Written } from "../recall/corpus.js";
import { delivering } from "./http.js";

const CLAIMANTS = 20;
const BATCH = 100;
const FEW_CLOSED = 1000;
const CLOSED_A_FRAME = 100;
/** Long enough for the frames of a finish to have spread. */
const REST_MS = 20;
const { session } = IDENTITY;

/** Adds tasks on the first node, and returns once every node has them. */
async function add(apis: readonly Api[], count: number): Promise<void> {
  const adding = Array.from({ length: count }, () => apis[0]?.call("tasks", { title: newMemory().text.slice(0, 60) }));
  await Promise.all(adding);
  for (const api of apis) await api.call("tasks?fresh=true&limit=1");
}

/** Only the claim is timed. Its task is then finished and replaced. */
function claiming(api: Api): Contender<unknown> {
  let id: string | undefined;
  return {
    async run() {
      const { task, fence } = await api.call("claims", { session });
      id = task?.id;
      return task?.state === "claimed" && fence > 0;
    },
    async after() {
      await api.call(`tasks/${id}/done`, { session });
      await add([api], 1);
    },
  };
}

/** The same number of tasks, claimed and finished by claimants on all the nodes, and by one on the first. */
async function draining(bench: Bench, apis: readonly Api[], where: string): Promise<Row> {
  const batch = Math.max(2 * CLAIMANTS, bench.rounds(BATCH));
  const sharedBy = (count: number): Contender<undefined> => ({
    before: () => add(apis, batch),
    async run() {
      const finished = new Set<string>();
      let started = 0;
      const claimant = async (_: unknown, n: number): Promise<void> => {
        const [api, holder] = [apis[n % apis.length] as Api, { session: `claimant-${n}` }];
        while (started++ < batch) {
          const { task } = await api.call("claims", holder);
          if (task && (await api.call(`tasks/${task.id}/done`, holder)).created) finished.add(task.id);
        }
      };
      await Promise.all(Array.from({ length: count }, claimant));
      return finished.size === batch;
    },
  });
  const course = { rounds: bench.rounds(5), warmUp: Math.floor(bench.plan.effort), restMs: REST_MS };
  const timings = await race(course, { ours: sharedBy(CLAIMANTS), theirs: sharedBy(1) });
  const work = `${batch} tasks finished by ${CLAIMANTS} claimants ${where}`;
  return speed({ work, size: 0, against: "one claimant", ...timings }, 1);
}

/** From the start of a `send` on one edge until a `wait` on another has returned the message. */
async function waiting(writer: Api, waiter: Api): Promise<Contender<Written>> {
  let { cursor } = await waiter.call("wait?timeout=1s");
  let answer: ReturnType<Api["call"]>;
  return {
    before() {
      answer = waiter.call(`wait?after=${encodeURIComponent(cursor)}`);
    },
    async run({ text }) {
      await writer.call("messages", { text, to: ["waiter"], session });
      const { events, cursor: next } = await answer;
      cursor = next;
      return events.length === 1 && events[0].text === text;
    },
  };
}

async function* throughHub(bench: Bench): AsyncIterable<Row> {
  const [hub, first, second] = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()];
  await hub.serve();
  await Promise.all([first.join(hub, "first"), second.join(hub, "second")]);
  const [edge, other] = await Promise.all([Api.of(first), Api.of(second)]);
  const course = { rounds: bench.rounds(150), restMs: REST_MS, next: newMemory };

  const ours = await waiting(edge, await Api.of(second, other.served, "waiter"));
  const woken = await race(course, { ours, theirs: await delivering(edge, other) });
  yield cost({ work: "Sent on one edge, `wait` on another", size: 0, against: "a write's delivery", ...woken }, 1.5);

  const id = await edge.remember();
  await add([edge, other], BATCH);
  const read = async (): Promise<boolean> => (await edge.call(`memories/${id}?fresh=true`)).id === id;
  const claims = await race(course, { ours: claiming(edge), theirs: { run: read } });
  yield cost({ work: "Claim through a hub", size: 0, against: "a fresh read", ...claims }, 2);
  yield await draining(bench, [edge, other], "on two edges");
}

async function* inMesh(bench: Bench): AsyncIterable<Row> {
  const homes = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()] as const;
  const served = await serveMesh(homes, 2);
  const apis = await Promise.all(homes.map((home, n) => Api.of(home, served[n])));
  const own = apis[0] as Api;
  await add(apis, BATCH);
  const { voters } = await (await bench.open(homes[0])).voters();
  if (voters.length !== homes.length) throw new Error(`The mesh has ${voters.length} voters.`);
  const write = async (memory: Written): Promise<boolean> => Boolean(await own.remember(memory, 2));
  const course = { rounds: bench.rounds(150), restMs: REST_MS, next: newMemory };
  const claims = await race(course, { ours: claiming(own), theirs: { run: write } });
  yield cost({ work: "Claim in a mesh of three", size: 0, against: "a quorum write", ...claims }, 2);
  yield await draining(bench, apis, "in a mesh of three");
}

/** Writes tasks that are done already, as an import would. */
async function fill(home: string, count: number): Promise<void> {
  const node = openNode({ home, worker: false });
  const { store, writer, random, clock } = node.parts;
  const author = { agent: agentName(IDENTITY.agent), workspace: workspaceName(IDENTITY.workspace), session };
  for (let written = 0; written < count; written += FEW_CLOSED) {
    const closed = () =>
      putStep(randomRecordId(random), {
        task: { title: newMemory().text.slice(0, 60), at: clock.now() },
        close: { state: "done", fence: 1 },
      });
    const frame = () => ({ author, drafts: Array.from({ length: CLOSED_A_FRAME }, closed) });
    store.write(() => writer.commitAll(Array.from({ length: FEW_CLOSED / CLOSED_A_FRAME }, frame)));
  }
  await node.close();
}

async function amongClosed(bench: Bench): Promise<Row> {
  const { stock, bulkSizes } = bench.plan;
  const among = async (count: number): Promise<Contender<unknown>> => {
    const home = bench.emptyHome();
    const name = `tasks-${count}-${await stock.schemaDigest()}`;
    copyFolder(await stock.folder(name, (dir) => fill(dir, count)), home.dir);
    const node = await bench.open(home);
    if ((await node.taskList({ state: "done", limit: 1 })).results.length === 0) throw new Error("No task is closed.");
    for (let n = 0; n < BATCH; n++) await node.taskAdd({ title: `Job ${n}` });
    let id = "";
    return {
      async run() {
        const { task } = await node.taskClaim();
        id = task?.id ?? "";
        return task?.state === "claimed";
      },
      async after() {
        await node.taskDone({ id });
        await node.taskAdd({ title: `After ${id}` });
      },
    };
  };
  const size = Math.max(...bulkSizes);
  const timings = await race(
    { rounds: bench.rounds(300) },
    { ours: await among(size), theirs: await among(FEW_CLOSED) },
  );
  return cost({ work: "Claim among closed tasks, library", size, against: "itself among 1,000", ...timings }, 1);
}

export async function* tasks(bench: Bench): AsyncIterable<Row> {
  yield await amongClosed(bench);
  yield* throughHub(bench);
  yield* inMesh(bench);
}
