import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connectServer } from "../../scripts/fleet/mcp-client.js";
import type { Bench } from "../harness/bench.js";
import type { Asked, Written } from "../recall/corpus.js";
import type { McpServer } from "./program.js";

const SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-memory/dist/index.js");

/** Each call reads its whole file, and each write rewrites it. At 1,000,000 that takes seconds. */
export const SERVER_MEMORY_LARGEST = 100_000;

let entities = 0;
const entityOf = ({ text, subject }: Written): object => ({
  name: `m${entities++}`,
  entityType: subject,
  observations: [text],
});

/** It matches one substring, so it is given the question's longest word, which is the rarest as a rule. */
function wordOf({ query, text }: Asked): string | undefined {
  const words = query.split(/\W+/).filter((part) => text.includes(part));
  return words.sort((a, b) => b.length - a.length)[0];
}

/** @modelcontextprotocol/server-memory, with one entity for each memory. */
export async function serverMemoryOf(bench: Bench, size: number): Promise<McpServer> {
  const file = `${bench.scratch()}.jsonl`;
  const memories = await bench.plan.stock.memories(size);
  writeFileSync(file, memories.map((memory) => JSON.stringify({ type: "entity", ...entityOf(memory) })).join("\n"));
  return {
    async connect() {
      const { data, close } = await connectServer([SERVER], { MEMORY_FILE_PATH: file }, "ignore");
      bench.defer(close);
      return {
        remember: async (memory) =>
          (await data("create_entities", { entities: [entityOf(memory)] })).entities.length === 1,
        async recalls(asked) {
          const found: { observations: string[] }[] = (await data("search_nodes", { query: wordOf(asked) })).entities;
          return found.some(({ observations }) => observations.includes(asked.text));
        },
        close,
      };
    },
  };
}
