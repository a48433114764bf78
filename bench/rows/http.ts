import { serveMesh } from "../../scripts/fleet/home.js";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { type Contender, race, type Timing } from "../harness/race.js";
import { cost, type Row, speed } from "../harness/row.js";
import { aiMemoryQuorum } from "../peers/ai-memory.js";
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

async function meshOfThree(bench: Bench, fault?: NodeJS.Signals): Promise<Contender<Written>> {
  const homes = [bench.emptyHome(), bench.emptyHome(), bench.emptyHome()] as const;
  const [own, faulty] = await serveMesh(homes, 2);
  const api = await Api.of(homes[0], own);
  await api.remember();
  if (fault) faulty?.child.kill(fault);
  return writing(api, 2);
}

/** Writes that two of three nodes confirm. Each case has a mesh of its own, so that all can take turns. */
export async function* quorum(bench: Bench): AsyncIterable<Row> {
  const { aiMemory } = bench.plan;
  const lones = await bench.sides(async (side) => writing(await Api.of(side.emptyHome())));
  const contenders: Record<string, Contender<Written>> = {
    lone: lones.ours,
    releasedLone: lones.released,
    ...(await bench.sides(meshOfThree)),
    dead: await meshOfThree(bench, "SIGKILL"),
    hanging: await meshOfThree(bench, "SIGSTOP"),
  };
  if (aiMemory) contenders.native = await aiMemoryQuorum(bench, aiMemory);
  const timings = await race({ rounds: bench.rounds(300), restMs: REST_MS, next: newMemory }, contenders);
  const { ours, lone, dead, hanging } = timings as Record<"ours" | "lone" | "dead" | "hanging", Timing>;
  const own = { work: "Quorum write, 2 of 3", size: 0, ours, released: timings.released };
  yield cost({ ...own, against, theirs: lone, releasedTheirs: timings.releasedLone }, 2.2);
  if (timings.native) yield cost({ ...own, against: "ai-memory", theirs: timings.native }, 1);
  const whole = { size: 0, against: "the same with all 3 up", theirs: ours };
  yield cost({ work: "Quorum write, one peer dead", ours: dead, ...whole }, 1.2);
  yield cost({ work: "Quorum write, one peer hanging", ours: hanging, ...whole }, 1.2);
}
