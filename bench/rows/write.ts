import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { type Contender, race, type Timing } from "../harness/race.js";
import { cost, growth, type Row } from "../harness/row.js";
import { signed } from "../peers/ed25519.js";
import type { Written } from "../recall/corpus.js";

/** One durable write and `status`, through the library. All sizes share a race, so that they can be compared. */
export async function* write(bench: Bench): AsyncIterable<Row> {
  const { sizes } = bench.plan;
  const writers: Record<string, Contender<Written>> = {};
  const reporters: Record<string, Contender<undefined>> = {};
  for (const size of sizes) {
    const [node, bare] = [await bench.open(await bench.home(size)), await bench.bare(size)];
    writers[size] = { run: async ({ text, subject }) => (await node.remember({ text, subject })).created };
    writers[`bare ${size}`] = { run: ({ text }) => signed(Buffer.from(text)).length > 0 && bare.addOne(text) > size };
    reporters[size] = { run: async () => Number((await node.status()).workspaces[0]?.memories) > size };
  }

  const writes = await race({ rounds: bench.rounds(600), next: newMemory }, writers);
  const work = "One durable write, library";
  for (const size of sizes) {
    const [ours, theirs] = [writes[size], writes[`bare ${size}`]] as [Timing, Timing];
    yield cost({ work, size, ours, against: "bare insert and one signature", theirs }, 2);
  }
  yield* growth(work, sizes, (size) => writes[size] as Timing);
  const reports = await race({ rounds: bench.rounds(200) }, reporters);
  yield* growth("`status`, library", sizes, (size) => reports[size] as Timing);
}
