import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { race } from "../harness/race.js";
import { atBase, type Row, speed } from "../harness/row.js";
import { SERVER_MEMORY_LARGEST, ServerMemory } from "../peers/server-memory.js";
import { FOUND_LEAST, holds } from "../recall/corpus.js";

/** Calls over stdio, from the official SDK's client to each server. */
export async function* mcp(bench: Bench): AsyncIterable<Row> {
  const { sizes, stock } = bench.plan;
  for (const size of sizes.filter((each) => each <= SERVER_MEMORY_LARGEST)) {
    const agent = await (await bench.home(size)).mcp();
    const peer = await ServerMemory.start(bench, await ServerMemory.fill(bench, size));
    const [rounds, every, against] = [bench.rounds(400), Math.max(size / 2000, 5), "server-memory"];
    const recalls = await race(
      { rounds, next: await stock.questions(size) },
      {
        ours: {
          run: async (asked) => holds((await agent.data("recall", { query: asked.query })).results, asked),
          least: FOUND_LEAST,
        },
        theirs: { run: (asked) => peer.recalls(asked), every },
      },
    );
    const writes = await race(
      { rounds, next: newMemory },
      {
        ours: { run: async ({ text, subject }) => (await agent.data("remember", { text, subject })).created },
        theirs: { run: (memory) => peer.remember(memory), every },
      },
    );
    yield speed({ work: "Write over MCP", size, against, ...writes }, atBase(size, 25));
    yield speed({ work: "Recall over MCP", size, against, ...recalls }, atBase(size, 8));
    await Promise.all([agent.close(), peer.close()]);
  }
}
