// These rows reach inside a node to do without a model, so they run the source and not the build.

import { checkedVectors } from "../../src/features/recall/embeddings/embedder.js";
import { Scope } from "../../src/features/recall/index/scope.js";
import { hitsFor } from "../../src/features/recall/search.js";
import { workspaceName } from "../../src/names.js";
import { type Node, openNode } from "../../src/node.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY, newMemory } from "../harness/product.js";
import { type Contender, race } from "../harness/race.js";
import { cost, type Row } from "../harness/row.js";
import type { Written } from "../recall/corpus.js";
import { seeded } from "../recall/labelled.js";

const DIMENSIONS = 384;

/** Vectors as models make them: around a few thousand topics, and all leaning one way. */
function vectorMaker(): () => Float32Array {
  const random = seeded(3);
  const noise = (): number[] => Array.from({ length: DIMENSIONS }, () => random() + random() + random() - 1.5);
  const lean = noise();
  const topics = Array.from({ length: 2000 }, noise);
  return () => {
    const topic = topics[Math.floor(topics.length * random())] as number[];
    const vector = noise().map(
      (value, place) => value + 0.8 * (topic[place] as number) + 0.5 * (lean[place] as number),
    );
    return checkedVectors([vector], 1)[0] as Float32Array;
  };
}

async function search(bench: Bench, node: Node, size: number): Promise<Row> {
  const { exactSearch, MetricKind } = await import("usearch");
  const { store, embeddings, records, clock } = node.parts;
  const log = records.logOf(workspaceName(IDENTITY.workspace)) as number;
  const space = (): number => embeddings.queue.space()?.id as number;
  const nextVector = vectorMaker();
  const refs = store.sql<number>("SELECT ref FROM records ORDER BY ref").pluck().all();
  const all = new Float32Array(refs.length * DIMENSIONS);
  store.write(() => {
    embeddings.queue.replaceSpace("made up");
    refs.forEach((ref, place) => {
      const vector = nextVector();
      all.set(vector, place * DIMENSIONS);
      embeddings.queue.complete(space(), log, ref, [vector]);
    });
  });
  const scope = new Scope(store, [log], {}, clock.now());
  const exact = (query: Float32Array): number[] =>
    Array.from(exactSearch(all, query, DIMENSIONS, 10, MetricKind.IP, 1).keys, (key) => refs[Number(key)] as number);
  const nearest = (query: Float32Array): number[] =>
    store.read(() => embeddings.nearest.find(space(), query, scope, hitsFor(10))).map(({ ref }) => ref);
  const finding = (find: typeof exact, least: number): Contender<{ query: Float32Array; truth: number[] }> => ({
    run: ({ query, truth }) => find(query).filter((ref, place) => place < 10 && truth.includes(ref)).length / 10,
    least,
  });
  const next = (): { query: Float32Array; truth: number[] } => {
    const query = nextVector();
    return { query, truth: exact(query) };
  };
  const timings = await race(
    { rounds: bench.rounds(100), next },
    { ours: finding(nearest, 0.9), theirs: finding(exact, 1) },
  );
  const work = `Vector search, finding ${(100 * timings.ours.right).toFixed(1)}% of the exact top ten`;
  return cost({ work, size, against: "usearch, exact", ...timings });
}

/** Vector search, and what a write pays while every memory waits for its vector. */
export async function* vectors(bench: Bench): AsyncIterable<Row> {
  const size = bench.plan.bulkSizes.at(-1) as number;
  const open = async (): Promise<Node> => {
    const node = openNode({ home: (await bench.home(size)).dir });
    bench.defer(() => node.close());
    return node;
  };
  const [queued, plain] = [await open(), await open()];
  await queued.call("configSet", { key: "embeddings.provider", value: "local" }, {});
  queued.parts.embeddings.drain.followSettings();
  const writing = (node: Node): Contender<Written> => ({
    run: async ({ text, subject }) => (await node.call("remember", { text }, { ...IDENTITY, subject })).created,
  });
  const course = { rounds: bench.rounds(300), next: newMemory };
  const timings = await race(course, { ours: writing(queued), theirs: writing(plain) });
  if (queued.parts.embeddings.report().pending <= size) throw new Error("The queue was not full.");
  yield cost({ work: "Write with a full embedding queue", size, against: "embeddings off", ...timings });
  yield await search(bench, plain, size);
}
