import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { NATIVES, programsAt } from "../harness/programs.js";
import { type Contender, race, type Timing } from "../harness/race.js";
import { atBase, type Row, speed } from "../harness/row.js";
import type { Connection } from "../peers/program.js";
import { SERVER_MEMORY_LARGEST, serverMemoryOf } from "../peers/server-memory.js";
import { type Asked, FOUND_LEAST, type Written } from "../recall/corpus.js";

const REFERENCE = "server-memory";

function* rowsOf(
  work: string,
  size: number,
  timings: Record<string, Timing>,
  targets: Record<string, number>,
): Iterable<Row> {
  const own = { work, size, ours: timings.ours as Timing, released: timings.released };
  for (const against of [REFERENCE, ...NATIVES]) {
    const [theirs, least] = [timings[against], targets[against]];
    if (theirs) yield speed({ ...own, against, theirs }, least && atBase(size, least));
  }
}

/** Calls over stdio, from the official SDK's client to each server. */
export async function* mcp(bench: Bench): AsyncIterable<Row> {
  const { sizes, stock } = bench.plan;
  for (const size of sizes.filter((each) => each <= SERVER_MEMORY_LARGEST)) {
    const servers = { ...(await programsAt(bench, size)), [REFERENCE]: await serverMemoryOf(bench, size) };
    const connections: Connection[] = [];
    const readers: Record<string, Contender<Asked>> = {};
    const writers: Record<string, Contender<Written>> = {};
    for (const [name, server] of Object.entries(servers)) {
      const connection = await server.connect();
      const every = name === REFERENCE ? Math.max(size / 2000, 5) : 1;
      connections.push(connection);
      readers[name] = { run: connection.recalls, least: FOUND_LEAST, every };
      writers[name] = { run: connection.remember, every };
    }
    const rounds = bench.rounds(400);
    const recalls = await race({ rounds, next: await stock.questions(size) }, readers);
    const writes = await race({ rounds, next: newMemory }, writers);
    yield* rowsOf("Write over MCP", size, writes, { [REFERENCE]: 25 });
    yield* rowsOf("Recall over MCP", size, recalls, { [REFERENCE]: 10, "ai-memory": 1 });
    await Promise.all(connections.map(({ close }) => close()));
  }
}
