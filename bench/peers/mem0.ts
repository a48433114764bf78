import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Database } from "better-sqlite3";
import type { Memory } from "mem0ai/oss";
import type { Bench } from "../harness/bench.js";
import { copyFolder } from "../harness/stock.js";
import { type Asked, holds } from "../recall/corpus.js";

/** A search reads every row. At 100,000 it takes seconds. */
export const MEM0_LARGEST = 10_000;
const DIMENSIONS = 384;
const USER = "bench";

/** Stands in for a model, at almost no cost: each longer word adds to one dimension. */
function embed(text: string): number[] {
  const vector = new Array<number>(DIMENSIONS).fill(0);
  for (const word of text.match(/\w{5,}/g) ?? []) vector[crc32(word) % DIMENSIONS] = 1;
  return vector;
}

function refuse(): never {
  throw new Error("mem0ai must reach no model and no host in this benchmark.");
}

async function openMem0(dir: string): Promise<{ memory: Memory; db: Database }> {
  // It reads these as it loads.
  Object.assign(process.env, { MEM0_TELEMETRY: "false", MEM0_DIR: dir });
  globalThis.fetch = refuse;
  const { Memory } = await import("mem0ai/oss");
  const model = {
    embedQuery: async (text: string) => embed(text),
    embedDocuments: async (texts: string[]) => texts.map(embed),
  };
  const memory = new Memory({
    embedder: { provider: "langchain", config: { model } },
    llm: { provider: "langchain", config: { model: { invoke: refuse } } },
    vectorStore: { provider: "memory", config: { dimension: DIMENSIONS, dbPath: join(dir, "vectors.db") } },
    disableHistory: true,
  });
  await memory.getAll({ filters: { user_id: "nobody" } });
  return { memory, db: (memory as unknown as { vectorStore: { db: Database } }).vectorStore.db };
}

/** mem0ai in this process with inference off, on its default store. Gives whether it recalls a question's memory. */
export async function mem0Of(bench: Bench, size: number): Promise<(asked: Asked) => Promise<boolean>> {
  const { stock } = bench.plan;
  const filled = await stock.folder(`mem0-${size}`, async (dir) => {
    const { memory, db } = await openMem0(dir);
    // Filling is not timed, and one transaction saves a sync to disk for each memory.
    db.exec("BEGIN");
    for (const { text } of await stock.memories(size)) await memory.add(text, { userId: USER, infer: false });
    db.exec("COMMIT").close();
  });
  const { memory, db } = await openMem0(copyFolder(filled, bench.scratch()));
  bench.defer(async () => db.close());
  return async (asked) => {
    const { results } = await memory.search(asked.query, { topK: 10, filters: { user_id: USER } });
    return holds(
      results.map((result) => ({ text: result.memory })),
      asked,
    );
  };
}
