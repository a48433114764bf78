// Recall beside its floors, taking turns in one run so that both meet the same load. Needs `npm ci` in bench/.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { LIMITS } from "../src/limits.js";
import { agentName, workspaceName } from "../src/names.js";
import { type Node, openNode } from "../src/node.js";
import { checkedVectors } from "../src/recall/embeddings/embedder.js";
import { Scope } from "../src/recall/scope.js";
import { hitsFor } from "../src/recall/search.js";
import { BareFts } from "./recall/bare.js";
import { type Asked, Corpus, type Written } from "./recall/corpus.js";
import { seeded } from "./recall/labelled.js";
import { mean, percentile } from "./recall/scores.js";

const options = new Command("bench/recall-speed.ts")
  .option("--sizes <counts>", "numbers of memories, ascending", "10000,100000")
  .option("--vectors <count>", "the size at which vectors and the queue are measured too", "100000")
  .option("--rounds <count>", "timed calls for each row", "300")
  .option("--cpu", "count CPU time, which a busy machine disturbs less than elapsed time")
  .option("--no-queue", "skip the writes, which need two more homes")
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts();

const ROUNDS = Number(options.rounds);
const DIMENSIONS = 384;
const cpuMs = ({ user, system } = process.cpuUsage()): number => (user + system) / 1000;
const nowMs = (): number => (options.cpu ? cpuMs() : performance.now());
const author = { agent: agentName("builder"), workspace: workspaceName("bench") };

/** Returns how right its answer was, from 0 to 1. */
type Contender<Input> = (input: Input) => number | Promise<number>;
const rows: Record<string, string | number>[] = [];

async function race<Input>(
  work: string,
  size: number,
  next: () => Input,
  ours: Contender<Input>,
  floor: Contender<Input>,
): Promise<void> {
  const sides = [ours, floor].map((run) => ({ run, ms: [] as number[], right: [] as number[] }));
  // The first third warms up, and is not counted.
  for (let round = -ROUNDS / 2; round < ROUNDS; round++) {
    const input = next();
    for (const side of Math.abs(round) % 2 < 1 ? sides : sides.toReversed()) {
      const start = nowMs();
      const right = await side.run(input);
      if (round < 0) continue;
      side.ms.push(nowMs() - start);
      side.right.push(right);
    }
  }
  const [own, bare] = sides.map(({ ms, right }) => ({
    median: percentile(ms, 0.5),
    p99: percentile(ms, 0.99),
    right: mean(right),
  }));
  if (!own || !bare || own.right < 0.9 * bare.right)
    throw new Error(`${work}: ${own?.right} right, against ${bare?.right}.`);
  const figures = {
    ms: own.median,
    p99: own.p99,
    "floor ms": bare.median,
    ratio: own.median / bare.median,
    right: own.right,
    "floor right": bare.right,
  };
  rows.push({
    work,
    size,
    ...Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Number(value.toPrecision(3))])),
  });
}

async function store(node: Node, memories: readonly Written[]): Promise<void> {
  for (let start = 0; start < memories.length; start += LIMITS.importBatchRecords) {
    const records = memories
      .slice(start, start + LIMITS.importBatchRecords)
      .map((memory) => ({ ...memory, at: new Date(memory.at).toISOString() }));
    const { imported } = await node.call("import", { records }, author);
    if (imported !== records.length) throw new Error(`Only ${imported} of ${records.length} memories were imported.`);
  }
}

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

async function raceEmbeddings(node: Node, corpus: Corpus): Promise<void> {
  const { exactSearch, MetricKind } = await import("usearch");
  const { store: db, embeddings, records } = node.parts;
  const size = corpus.memories.length;
  const log = records.logOf(author.workspace) as number;
  const space = (): number => embeddings.queue.space()?.id as number;
  const nextVector = vectorMaker();
  const all = new Float32Array(size * DIMENSIONS);
  const refs = db.sql<number>("SELECT ref FROM records ORDER BY ref").pluck().all();
  db.write(() => {
    embeddings.queue.replaceSpace("made up");
    refs.forEach((ref, place) => {
      const vector = nextVector();
      all.set(vector, place * DIMENSIONS);
      embeddings.queue.complete(space(), log, ref, [vector]);
    });
  });
  const exact = (query: Float32Array): number[] =>
    Array.from(exactSearch(all, query, DIMENSIONS, 10, MetricKind.IP, 1).keys, (key) => refs[Number(key)] as number);
  const scope = new Scope(db, [log], {}, node.parts.clock.now());
  const share = (found: number[], truth: number[]): number =>
    truth.filter((ref) => found.slice(0, 10).includes(ref)).length / 10;
  await race(
    "vector search / usearch, exact",
    size,
    () => {
      const query = nextVector();
      return { query, truth: exact(query) };
    },
    ({ query, truth }) =>
      share(
        db.read(() => embeddings.nearest.find(space(), query, scope, hitsFor(10))).map(({ ref }) => ref),
        truth,
      ),
    ({ query, truth }) => share(exact(query), truth),
  );
  db.write(() => embeddings.queue.clear());
}

/** Two homes with the same memories. In one, every memory waits in the queue. */
async function raceQueue(dir: string, corpus: Corpus): Promise<void> {
  const [queued, plain] = ["queued", "plain"].map((name) => openNode({ home: join(dir, name) })) as [Node, Node];
  await queued.call("configSet", { key: "embeddings.provider", value: "local" }, {});
  queued.parts.embeddings.drain.followSettings();
  for (const node of [queued, plain]) await store(node, corpus.memories);
  const write =
    (node: Node): Contender<Written> =>
    async ({ text, session, subject }) =>
      Number((await node.call("remember", { text }, { ...author, session, subject })).created);
  const more = new Corpus();
  await race(
    "write, full queue / embeddings off",
    corpus.memories.length,
    () => ({ ...(more.grow(1)[0] as Written), session: "new" }),
    write(queued),
    write(plain),
  );
  if (queued.parts.embeddings.report().pending <= corpus.memories.length) throw new Error("The queue was not full.");
  await Promise.all([queued.close(), plain.close()]);
}

const dir = mkdtempSync(join(tmpdir(), "fleetmem-recall-speed-"));
const node = openNode({ home: join(dir, "home") });
const bare = new BareFts(join(dir, "bare.db"));
try {
  const corpus = new Corpus();
  const holds = (results: { text: string }[], { text }: Asked): number =>
    Number(results.some((result) => result.text === text));
  const ours: Contender<Asked> = async (asked) =>
    holds((await node.call("recall", { query: asked.query }, author)).results, asked);
  const floor: Contender<Asked> = (asked) => holds(bare.search(asked.query), asked);
  for (const size of String(options.sizes).split(",").map(Number)) {
    const added = corpus.grow(size - corpus.memories.length);
    await store(node, added);
    bare.add(added.map(({ text }) => text));
    await race("text recall / FTS5 BM25", size, () => corpus.question(), ours, floor);
    await race("the same, with a typo", size, () => corpus.question(true), ours, floor);
    if (size !== Number(options.vectors)) continue;
    await raceEmbeddings(node, corpus);
    if (options.queue) await raceQueue(dir, corpus);
  }
  if (options.json) console.log(JSON.stringify(rows));
  else console.table(rows);
} finally {
  bare.close();
  await node.close();
  rmSync(dir, { recursive: true, force: true });
}
