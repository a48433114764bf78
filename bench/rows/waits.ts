import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Json } from "../../scripts/fleet/processes.js";
import { waitFor } from "../../scripts/fleet/stage.js";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY, newMemory } from "../harness/product.js";
import { timingOf } from "../harness/race.js";
import { amount, type Row } from "../harness/row.js";
import { filesIn } from "../harness/stock.js";

const WAIT_MOST_MS = 100;
/** The bound during a purge, and during any bulk work at a million memories. */
const LONG_WAIT_MOST_MS = 250;
const MILLION = 1_000_000;
const BETWEEN_CALLS_MS = 10;
const PURGE_PATIENCE_MS = 600_000;
const WARM_UP_CALLS = 20;
/** Of the corpus's 200 subjects. */
const FORGOTTEN_SUBJECTS = 40;
/** It is its own stem, so the text index holds these bytes too. */
const SECRET = "qzxjkvwq7731zq";

/** An agent writes through `serve` while long work runs on the same home. It meets the lock and the event loop. */
async function writesDuring(what: string, api: Api, work: () => Promise<boolean>): Promise<number[]> {
  for (let call = 0; call < WARM_UP_CALLS; call++) await api.remember();
  const ms: number[] = [];
  let isWorking = true;
  const calling = async (): Promise<void> => {
    while (isWorking) {
      const start = performance.now();
      if (!(await api.remember())) throw new Error(`A write during ${what} was not saved.`);
      ms.push(performance.now() - start);
      await pause(BETWEEN_CALLS_MS);
    }
  };
  const working = work().finally(() => {
    isWorking = false;
  });
  const [isDone] = await Promise.all([working, calling()]);
  if (!isDone) throw new Error(`The ${what} did not do its work.`);
  return ms;
}

function rowOf(what: string, size: number, most: number, ms: number[], releasedMs?: number[]): Row {
  const released = releasedMs && { released: timingOf(releasedMs), releasedResult: Math.max(...releasedMs) };
  const subject = { work: `An agent's write during ${what}`, size, ours: timingOf(ms), ...released };
  return amount(subject, Math.max(...ms), "ms at the longest", most);
}

async function during(what: string, size: number, api: Api, work: () => Promise<boolean>): Promise<Row> {
  return rowOf(what, size, size < MILLION ? WAIT_MOST_MS : LONG_WAIT_MOST_MS, await writesDuring(what, api, work));
}

export async function* waits(bench: Bench): AsyncIterable<Row> {
  const size = bench.plan.bulkSizes.at(-1) as number;
  const [hub, edge] = [bench.emptyHome(), bench.emptyHome()];
  const api = await Api.of(hub);
  const file = await bench.plan.stock.file(size);
  yield await during("import", size, api, async () => (await hub.json("import", file)).imported === size);

  const edgeApi = await Api.of(edge);
  yield await during("catch-up", size, edgeApi, async () => {
    await edge.join(hub, "edge");
    await edge.json("sync");
    const { workspaces } = await edge.json("status");
    return workspaces.some(({ name, memories }: Record<string, unknown>) => {
      return name === IDENTITY.workspace && Number(memories) > size;
    });
  });
  await edgeApi.served.stop();

  let forgotten = 0;
  yield await during("a forget by subject", size, api, async () => {
    forgotten = (await hub.json("forget", "--about", "service-0")).ids.length;
    return forgotten > 0;
  });
  const node = await bench.open(hub);
  for (let subject = 1; subject < FORGOTTEN_SUBJECTS; subject++) {
    forgotten += (await node.forgetAbout({ about: `service-${subject}` })).ids.length;
  }
  await pause(1000);
  yield await during("collection", size, api, async () => {
    await hub.json("config", "set", "retention", "1s");
    await hub.json("gc");
    // The worker of `serve` may have been first.
    const { events } = await hub.json("status");
    return events.some(({ type, detail }: Json) => type === "collected" && detail.erased >= forgotten);
  });
  yield await during("rebuild", size, api, async () => (await hub.json("rebuild")).indexed >= size - forgotten);
}

/** One memory is purged, until `status` has no purge pending. Its text must be in the files before, and not after. */
async function writesDuringPurge(bench: Bench, size: number): Promise<number[]> {
  const home = await bench.home(size);
  const isStored = (): boolean => filesIn(home.dir).some((file) => readFileSync(file).includes(SECRET));
  const { id } = await home.json("remember", `${newMemory().text} ${SECRET}`, "--subject", "keys");
  if (!isStored()) throw new Error("The text to purge is not in the files.");
  const api = await Api.of(home);
  const ms = await writesDuring("purge", api, async () => {
    const isFinished = async (): Promise<boolean> => (await home.json("status")).purges.pending === 0;
    const { created } = await home.json("forget", id, "--purge");
    await waitFor("the purge", isFinished, PURGE_PATIENCE_MS);
    return created;
  });
  if (isStored()) throw new Error("The purged text is still in the files.");
  await api.served.stop();
  return ms;
}

export async function* purge(bench: Bench): AsyncIterable<Row> {
  const size = bench.plan.sizes.at(-1) as number;
  const { ours, released } = await bench.sides((side) => writesDuringPurge(side, size));
  yield rowOf("a purge", size, LONG_WAIT_MOST_MS, ours, released);
}
