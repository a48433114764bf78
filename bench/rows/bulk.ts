import type { CliHome } from "../../scripts/fleet/home.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY, newMemory, openHome } from "../harness/product.js";
import { type Contender, type Course, race } from "../harness/race.js";
import { type Row, speed } from "../harness/row.js";
import { isSigned, signed } from "../peers/ed25519.js";
import { BareFts } from "../recall/bare.js";

const FRAMES = 5000;
const BULK_LEAST = 0.25;
const against = "bare batched inserts";

export const courseFor = (bench: Bench, size: number): Course<undefined> =>
  size < 100_000 ? { rounds: bench.rounds(5), warmUp: 1 } : { rounds: bench.rounds(2), warmUp: 0 };

async function bareInserts(bench: Bench, size: number): Promise<Contender<undefined>> {
  const texts = (await bench.plan.stock.memories(size)).map(({ text }) => text);
  return {
    run() {
      const bare = new BareFts(bench.scratch());
      const last = bare.add(texts);
      bare.close();
      return last === size;
    },
  };
}

/** A new node in this process joins the hub, which is a process of its own, and syncs until their digests match. */
export async function newEdges(bench: Bench, hub: CliHome): Promise<Contender<undefined>> {
  await hub.serve();
  const digest = await hub.digest(IDENTITY.workspace);
  const invite = async (): Promise<string> => (await hub.json("invite")).token;
  let [token, count] = [await invite(), 0];
  return {
    async run() {
      const edge = await openHome(bench.scratch(), bench.cli);
      await edge.join({ token, name: `edge-${count++}` });
      await edge.sync();
      const { workspaces } = await edge.status();
      await edge.close();
      return digest !== undefined && workspaces[0]?.digest === digest;
    },
    async after() {
      token = await invite();
    },
  };
}

/** A JSON Lines file into a new home. */
export async function* importing(bench: Bench): AsyncIterable<Row> {
  for (const size of bench.plan.bulkSizes) {
    const file = await bench.plan.stock.file(size);
    const imports = await bench.sides(({ cli }) => ({
      async run() {
        const node = await openHome(bench.scratch(), cli);
        const { imported } = await node.importFile(file);
        await node.close();
        return imported === size;
      },
    }));
    const timings = await race(courseFor(bench, size), { ...imports, theirs: await bareInserts(bench, size) });
    yield speed({ work: "Import", size, against, ...timings }, BULK_LEAST);
  }
}

export async function* catchUp(bench: Bench): AsyncIterable<Row> {
  for (const size of bench.plan.bulkSizes) {
    const edges = await bench.sides(async (side) => newEdges(side, await side.home(size)));
    const timings = await race(courseFor(bench, size), { ...edges, theirs: await bareInserts(bench, size) });
    yield speed({ work: "A new edge catches up on imported data", size, against, ...timings }, BULK_LEAST);
  }
}

/** Catching up on memories that were each written, and signed, alone. */
export async function* frames(bench: Bench): AsyncIterable<Row> {
  const size = bench.rounds(FRAMES);
  const memories = Array.from({ length: size }, newMemory);
  const hub = bench.emptyHome();
  const writer = await openHome(hub.dir);
  await Promise.all(memories.map(({ text, subject }) => writer.remember({ text, subject })));
  await writer.close();
  const checks = memories.map(({ text }) => Buffer.from(text)).map((message) => [message, signed(message)] as const);
  const timings = await race(courseFor(bench, size), {
    ours: await newEdges(bench, hub),
    theirs: { run: () => checks.every(([message, signature]) => isSigned(message, signature)) },
  });
  const work = "A new edge catches up on single writes";
  yield speed({ work, size, against: "bare signature checks", ...timings }, 0.7);
}
