import { serveMesh } from "../../scripts/fleet/home.js";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { type Contender, race } from "../harness/race.js";
import { cost, type Row, speed } from "../harness/row.js";
import type { Written } from "../recall/corpus.js";

const WRITERS = 64;
const WRITES = 4 * WRITERS;
const REST_MS = 3;
const against = "one HTTP write on a lone node";

const writing = (api: Api, copies = 1): Contender<Written> => ({
  run: async (memory) => Boolean(await api.remember(memory, copies)),
});

/** Group commit: the same writes from many connections, and from one. */
export async function* writers(bench: Bench): AsyncIterable<Row> {
  const api = await Api.of(bench.emptyHome());
  const sharedBy = (count: number): Contender<undefined> => ({
    async run() {
      let [started, created] = [0, 0];
      const writer = async (): Promise<void> => {
        while (started++ < WRITES) if (await api.remember()) created++;
      };
      await Promise.all(Array.from({ length: count }, writer));
      return created === WRITES;
    },
  });
  const timings = await race({ rounds: bench.rounds(15) }, { ours: sharedBy(WRITERS), theirs: sharedBy(1) });
  yield speed({ work: `${WRITES} writes by ${WRITERS} HTTP writers`, size: 0, against: "one writer", ...timings }, 2);
}

/** From the start of a write on one edge until another edge has announced it and answered a read of it. */
export async function delivering(writer: Api, reader: Api): Promise<Contender<Written>> {
  const events = await reader.events();
  const run = async (memory: Written): Promise<boolean> => {
    const id = String(await writer.remember(memory));
    for (let line = await events.next(); !line.done && !line.value.includes(id); ) line = await events.next();
    return (await reader.call(`memories/${id}`)).text === memory.text;
  };
  return { run };
}

export async function* relay(bench: Bench): AsyncIterable<Row> {
  const [hub, first, second] = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()];
  await hub.serve();
  await Promise.all([first.join(hub, "first"), second.join(hub, "second")]);
  const [writer, reader, lone] = await Promise.all([Api.of(first), Api.of(second), Api.of(bench.emptyHome())]);
  const course = { rounds: bench.rounds(400), restMs: REST_MS, next: newMemory };
  const timings = await race(course, { ours: await delivering(writer, reader), theirs: writing(lone) });
  yield cost({ work: "Written on one edge, read on another", size: 0, against, ...timings }, 10);
}

/** Writes that two of three nodes confirm. Each case has a mesh of its own, so that all can take turns. */
export async function* quorum(bench: Bench): AsyncIterable<Row> {
  const mesh = async (fault?: NodeJS.Signals): Promise<Contender<Written>> => {
    const homes = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()] as const;
    const [own, faulty] = await serveMesh(homes, 2);
    const api = await Api.of(homes[0], own);
    await api.remember();
    if (fault) faulty?.child.kill(fault);
    return writing(api, 2);
  };
  const { lone, healthy, dead, hanging } = await race(
    { rounds: bench.rounds(400), restMs: REST_MS, next: newMemory },
    {
      lone: writing(await Api.of(bench.emptyHome())),
      healthy: await mesh(),
      dead: await mesh("SIGKILL"),
      hanging: await mesh("SIGSTOP"),
    },
  );
  yield cost({ work: "Quorum write, 2 of 3", size: 0, ours: healthy, against, theirs: lone }, 5);
  const whole = { size: 0, against: "the same with all 3 up", theirs: healthy };
  yield cost({ work: "Quorum write, one peer dead", ours: dead, ...whole }, 1.2);
  yield cost({ work: "Quorum write, one peer hanging", ours: hanging, ...whole }, 1.2);
}
