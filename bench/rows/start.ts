import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { BESIDE, EMPTY_NODE, fleetmemOn, NATIVES, programsAt, servedHome } from "../harness/programs.js";
import { type Contender, race, type Timing } from "../harness/race.js";
import { atBase, BASE_SIZE, cost, growth, type Row } from "../harness/row.js";
import type { Connection, McpServer, Program } from "../peers/program.js";
import { serverMemoryOf } from "../peers/server-memory.js";
import { type Asked, FOUND_LEAST } from "../recall/corpus.js";

const EMPTY = "empty Node process";

type Timings = (size: number, name: string) => Timing | undefined;

/** All sizes share a race, so that they can be compared. At one size, each program gets the same questions. */
async function raceAll<Entrant>(
  bench: Bench,
  rounds: number,
  entrants: Map<number, Record<string, Entrant>>,
  contenderOf: (entrant: Entrant, question: () => Asked) => Contender<undefined>,
): Promise<Timings> {
  const contenders: Record<string, Contender<undefined>> = { [EMPTY]: EMPTY_NODE };
  for (const [size, named] of entrants) {
    for (const [name, entrant] of Object.entries(named)) {
      contenders[`${name} ${size}`] = contenderOf(entrant, await bench.plan.stock.questions(size));
    }
  }
  const timings = await race({ rounds: bench.rounds(rounds), warmUp: 3 }, contenders);
  return (size, name) => timings[name === EMPTY ? name : `${name} ${size}`];
}

/** A row for each size, and for each rival that ran at it. */
function* rowsOf(
  work: string,
  sizes: readonly number[],
  at: Timings,
  targets: (size: number) => Record<string, number | undefined>,
): Iterable<Row> {
  for (const size of sizes) {
    const own = { work, size, ours: at(size, "ours") as Timing, released: at(size, "released") };
    for (const against of [EMPTY, "server-memory", ...NATIVES]) {
      const theirs = at(size, against);
      if (theirs) yield cost({ ...own, against, theirs }, targets(size)[against]);
    }
    const [ours, theirs] = [at(size, "resident"), at(size, EMPTY) as Timing];
    if (ours) yield cost({ work: work + BESIDE, size, ours, against: EMPTY, theirs }, targets(size)[EMPTY]);
  }
}

/** From the spawn, through `initialize`, to the answer of a first recall. */
function starting(server: McpServer, question: () => Asked): Contender<undefined> {
  let connection: Connection;
  return {
    async run() {
      connection = await server.connect();
      return connection.recalls(question());
    },
    after: () => connection.close(),
    least: FOUND_LEAST,
  };
}

/** Whole processes. */
export async function* start(bench: Bench): AsyncIterable<Row> {
  const { sizes } = bench.plan;
  const programs = new Map<number, Record<string, Program>>();
  const servers = new Map<number, Record<string, McpServer>>();
  for (const size of sizes) {
    const named = await programsAt(bench, size);
    programs.set(size, { ...named, resident: fleetmemOn(await servedHome(bench, size)) });
    servers.set(size, size > BASE_SIZE ? named : { ...named, "server-memory": await serverMemoryOf(bench, size) });
  }
  const oneShot = (size: number): Record<string, number> => ({ [EMPTY]: atBase(size, 1.6) ?? 3 });

  const writes = await raceAll(bench, 25, programs, (program) => ({ run: () => program.remember(newMemory()) }));
  yield* rowsOf("One-shot `remember`", sizes, writes, oneShot);
  yield* growth("One-shot `remember`", sizes, (size) => writes(size, "ours") as Timing);

  const recalls = await raceAll(bench, 25, programs, (program, question) => ({
    run: () => program.recalls(question()),
    least: FOUND_LEAST,
  }));
  yield* rowsOf("One-shot `recall`", sizes, recalls, oneShot);

  const work = "MCP start to first recall";
  const starts = await raceAll(bench, 15, servers, starting);
  yield* rowsOf(work, sizes, starts, (size) => ({ [EMPTY]: atBase(size, 1.8), "server-memory": atBase(size, 0.6) }));
  yield* growth(work, sizes, (size) => starts(size, "ours") as Timing);
}
