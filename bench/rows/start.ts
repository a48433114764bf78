import { execFileSync } from "node:child_process";
import type { CliHome } from "../../scripts/fleet/home.js";
import type { McpAgent } from "../../scripts/fleet/mcp-client.js";
import { CLI, cleanEnv } from "../../scripts/fleet/processes.js";
import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { type Contender, race, type Timing } from "../harness/race.js";
import { atBase, BASE_SIZE, cost, growth, type Row } from "../harness/row.js";
import { ServerMemory } from "../peers/server-memory.js";
import { FOUND_LEAST, holds } from "../recall/corpus.js";

export const EMPTY_NODE: Contender<unknown> = { run: () => execFileSync(process.execPath, ["-e", ""]).length === 0 };

/** What a command prints for a person. */
export const printed = (home: CliHome, args: string[], cwd?: string): string =>
  execFileSync(process.execPath, [CLI, ...args], { env: cleanEnv(home.env), encoding: "utf8", cwd });

async function* oneShots(bench: Bench, homes: Map<number, CliHome>): AsyncIterable<Row> {
  const { sizes, stock } = bench.plan;
  const contenders: Record<string, Contender<undefined>> = { empty: EMPTY_NODE };
  for (const [size, home] of homes) {
    const question = await stock.questions(size);
    contenders[`remember ${size}`] = {
      run() {
        const { text, subject } = newMemory();
        return printed(home, ["remember", text, "--subject", subject]).startsWith("Remembered");
      },
    };
    contenders[`recall ${size}`] = {
      run() {
        const { query, text } = question();
        return printed(home, ["recall", query]).includes(text.slice(0, 40));
      },
      least: FOUND_LEAST,
    };
  }
  const timings = await race({ rounds: bench.rounds(25), warmUp: 3 }, contenders);
  for (const command of ["remember", "recall"]) {
    const work = `One-shot \`${command}\``;
    const at = (size: number): Timing => timings[`${command} ${size}`] as Timing;
    const floor = { against: "empty Node process", theirs: timings.empty as Timing };
    for (const size of sizes) yield cost({ work, size, ours: at(size), ...floor }, 3);
    if (command === "remember") yield* growth(work, sizes, at);
  }
}

/** From the spawn, through `initialize`, to the answer of a first recall. */
async function* mcpStarts(bench: Bench, homes: Map<number, CliHome>): AsyncIterable<Row> {
  const { sizes, stock } = bench.plan;
  const contenders: Record<string, Contender<undefined>> = {};
  let server: McpAgent | ServerMemory;
  const after = (): Promise<void> => server.close();
  for (const [size, home] of homes) {
    const question = await stock.questions(size);
    contenders[size] = {
      async run() {
        const asked = question();
        server = await home.mcp();
        return holds((await server.data("recall", { query: asked.query })).results, asked);
      },
      after,
      least: FOUND_LEAST,
    };
    if (size > BASE_SIZE) continue;
    const file = await ServerMemory.fill(bench, size);
    contenders[`peer ${size}`] = {
      async run() {
        server = await ServerMemory.start(bench, file);
        return server.recalls(question());
      },
      after,
    };
  }
  const timings = await race({ rounds: bench.rounds(15), warmUp: 2 }, contenders);
  const work = "MCP start to first answer";
  for (const size of sizes) {
    const [ours, theirs] = [timings[size] as Timing, timings[`peer ${size}`]];
    if (theirs) yield cost({ work, size, ours, against: "server-memory", theirs }, atBase(size, 0.6));
  }
  yield* growth(work, sizes, (size) => timings[size] as Timing);
}

/** Whole processes. All sizes share a race, so that they can be compared. */
export async function* start(bench: Bench): AsyncIterable<Row> {
  const homes = new Map<number, CliHome>();
  for (const size of bench.plan.sizes) homes.set(size, await bench.home(size));
  yield* oneShots(bench, homes);
  yield* mcpStarts(bench, homes);
}
