import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connectServer, type McpAgent } from "../../scripts/fleet/mcp-client.js";
import type { Bench } from "../harness/bench.js";
import type { Asked, Written } from "../recall/corpus.js";

const SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-memory/dist/index.js");

/** Each call reads its whole file, and each write rewrites it. At 1,000,000 that takes seconds. */
export const SERVER_MEMORY_LARGEST = 100_000;

let entities = 0;
const entityOf = ({ text, subject }: Written): object => ({
  name: `m${entities++}`,
  entityType: subject,
  observations: [text],
});

/** @modelcontextprotocol/server-memory over stdio, with one entity for each memory. */
export class ServerMemory {
  private constructor(private readonly client: McpAgent) {}

  static async fill(bench: Bench, size: number): Promise<string> {
    const file = `${bench.scratch()}.jsonl`;
    const memories = await bench.plan.stock.memories(size);
    writeFileSync(file, memories.map((memory) => JSON.stringify({ type: "entity", ...entityOf(memory) })).join("\n"));
    return file;
  }

  static async start(bench: Bench, file: string): Promise<ServerMemory> {
    const client = await connectServer([SERVER], { MEMORY_FILE_PATH: file }, "ignore");
    bench.defer(client.close);
    return new ServerMemory(client);
  }

  async remember(memory: Written): Promise<boolean> {
    return (await this.client.data("create_entities", { entities: [entityOf(memory)] })).entities.length === 1;
  }

  /** It matches one substring, so it is given the question's longest word, which is the rarest as a rule. */
  async recalls({ query, text }: Asked): Promise<boolean> {
    const [word] = query
      .split(/\W+/)
      .filter((part) => text.includes(part))
      .sort((a, b) => b.length - a.length);
    const found: { observations: string[] }[] = (await this.client.data("search_nodes", { query: word })).entities;
    return found.some(({ observations }) => observations.includes(text));
  }

  close(): Promise<void> {
    return this.client.close();
  }
}
