import { setTimeout as pause } from "node:timers/promises";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY } from "../harness/product.js";
import { timingOf } from "../harness/race.js";
import { amount, type Row } from "../harness/row.js";

const WAIT_MOST_MS = 100;
const BETWEEN_CALLS_MS = 10;
const WARM_UP_CALLS = 20;
/** Of the corpus's 200 subjects. */
const FORGOTTEN_SUBJECTS = 40;

/** An agent writes through `serve` while long work runs on the same home. It meets the lock and the event loop. */
async function during(what: string, size: number, api: Api, work: () => Promise<boolean>): Promise<Row> {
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
  const subject = { work: `An agent's write during ${what}`, size, ours: timingOf(ms) };
  return amount(subject, Math.max(...ms), "ms at the longest", WAIT_MOST_MS);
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

  const node = await bench.open(hub);
  let forgotten = 0;
  for (let subject = 0; subject < FORGOTTEN_SUBJECTS; subject++) {
    forgotten += (await node.forgetAbout({ about: `service-${subject}` })).ids.length;
  }
  await pause(1000);
  yield await during("collection", size, api, async () => {
    await hub.json("config", "set", "retention", "1s");
    return (await hub.json("gc")).erased >= forgotten;
  });
  yield await during("rebuild", size, api, async () => (await hub.json("rebuild")).indexed >= size - forgotten);
}
