import type { Bench } from "../harness/bench.js";
import { type Contender, race } from "../harness/race.js";
import { atBase, cost, type Row, speed } from "../harness/row.js";
import { MEM0_LARGEST, mem0Of } from "../peers/mem0.js";
import { type Asked, FOUND_LEAST, holds } from "../recall/corpus.js";

const FLOOR_FROM = 100_000;

/** Text recall through the library, beside FTS5's own ranking and beside mem0ai. */
export async function* recall(bench: Bench): AsyncIterable<Row> {
  const { sizes, stock } = bench.plan;
  const work = "Text recall, library";
  for (const size of sizes) {
    const [node, bare] = [await bench.open(await bench.home(size)), await bench.bare(size)];
    const ours: Contender<Asked> = {
      run: async (asked) => holds((await node.recall({ query: asked.query })).results, asked),
      least: FOUND_LEAST,
    };
    const theirs: Contender<Asked> = { run: (asked) => holds(bare.search(asked.query), asked), least: 0.5 };
    const rounds = bench.rounds(size > FLOOR_FROM ? 120 : 300);
    const most = size >= FLOOR_FROM ? 1 : undefined;
    const against = "bare FTS5 BM25 query";
    const next = await stock.questions(size);
    yield cost({ work, size, against, ...(await race({ rounds, next }, { ours, theirs })) }, most);
    if (most) {
      const typos = await race({ rounds, next: await stock.questions(size, "typos") }, { ours, theirs });
      yield cost({ work: "Text recall with a typo, library", size, against, ...typos });
    }
    if (size > MEM0_LARGEST) continue;
    const mem0 = { run: await mem0Of(bench, size), least: 0.5, every: Math.min(size / 500, 100) };
    const timings = await race({ rounds, next, warmUp: 1 }, { ours, theirs: mem0 });
    yield speed({ work, size, against: "mem0ai", ...timings }, atBase(size, 200));
  }
}
