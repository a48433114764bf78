// How each operation's cost grows when one thing is ten times its usual size. bench/README.md has the method.
import { strict as assert } from "node:assert";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { OPERATION_NAMES } from "../src/catalog.js";
import { DIMENSIONS, type Dimension } from "./growth/dimensions.js";
import { OPERATION_PROBES, type Probe, TEXT_PROBES } from "./growth/probes.js";
import { type Focus, PATH, TOPIC, World } from "./growth/world.js";
import { figure } from "./harness/table.js";

const FACTOR = 10;
/** Below this a ratio is mostly noise, or the cost that every call has. */
const NOTABLE = { ratio: 2, ms: 10 };

const list = (typed: string): string[] => typed.split(",");
const options = new Command("npm run bench:growth --")
  .option("--dimensions <names>", `those that start with one of these: ${Object.keys(DIMENSIONS).join(", ")}`, list)
  .option("--operations <names>", "only these, such as audit,stateAppend", list)
  .option("--rounds <count>", "take the least time of so many", Number, 3)
  .option("--short", "once, at a tenth of the usual sizes: checks the answers, and gives no ratios")
  .option("--all", "print every row, not only those that grow")
  .parse()
  .opts<{ dimensions?: string[]; operations?: string[]; rounds: number; short?: true; all?: true }>();

const unprobed = OPERATION_NAMES.filter((name) => !OPERATION_PROBES[name]);
assert(unprobed.length === 0, `bench/growth/probes.ts has no probe for ${unprobed.join(", ")}.`);

const root = mkdtempSync(join(tmpdir(), "fleetmem-growth-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

async function filled(dimension: Dimension, size: number): Promise<World> {
  const text = `The ${TOPIC} service restarts at noon`;
  const focus: Focus = { memory: "", text, page: text, query: TOPIC, tags: [], meta: {}, ...dimension.focus?.(size) };
  const world = new World(root, focus);
  try {
    focus.memory = (await world.call.remember({ text: focus.text, tags: focus.tags, meta: focus.meta })).id;
    await world.call.stateWrite({ path: PATH, text: focus.page });
    await world.call.decide({ decision: focus.text, rationale: "It is quiet then" });
    await dimension.fill?.(world, size);
    return world;
  } finally {
    await world.close();
  }
}

/** The CPU time of one probe on a copy of the world, in milliseconds. */
async function cpuMsOf(probe: Probe, original: World): Promise<number> {
  const world = new World(root, original.focus, original);
  let ms = Number.NaN;
  try {
    const isRight = await probe(world, async (work) => {
      const before = process.cpuUsage();
      const result = await work();
      const { user, system } = process.cpuUsage(before);
      ms = (user + system) / 1000;
      return result;
    });
    assert(isRight, "The answer is wrong.");
    return ms;
  } finally {
    await world.discard();
  }
}

/** The least time in each world. They take turns, so that a busy moment is as likely to hit either. */
async function leastMs(probe: Probe, worlds: readonly World[]): Promise<number[]> {
  const least = worlds.map(() => Infinity);
  for (let round = 0; round < (options.short ? 1 : options.rounds); round++) {
    for (const [index, world] of worlds.entries()) {
      least[index] = Math.min(least[index] as number, await cpuMsOf(probe, world));
    }
  }
  return least;
}

const dimensions = Object.entries(DIMENSIONS).filter(
  ([name]) => options.dimensions?.some((start) => name.startsWith(start)) ?? true,
);
let checked = 0;
if (!options.short)
  console.log("| Dimension | Usual size | Operation | CPU ms | At 10 × | Ratio |\n|---|---|---|---|---|---|");
for (const [name, dimension] of dimensions) {
  const { usual, isText } = dimension;
  const worlds: World[] = [];
  for (const size of options.short ? [Math.max(2, usual / FACTOR)] : [usual, usual * FACTOR]) {
    worlds.push(await filled(dimension, size));
  }
  for (const [operation, probe] of Object.entries(isText ? TEXT_PROBES : OPERATION_PROBES)) {
    if (options.operations && !options.operations.includes(operation)) continue;
    try {
      const [small = 0, large = 0] = await leastMs(probe, worlds);
      const grows = large >= NOTABLE.ms && large >= NOTABLE.ratio * small;
      const cells = [name, figure(usual), operation, figure(small), figure(large), (large / small).toFixed(1)];
      if (!options.short && (grows || options.all)) console.log(`| ${cells.join(" | ")} |`);
      checked++;
    } catch (error) {
      // A wrong answer fails the run. A time never does, since a busy machine can cause a bad one.
      console.error(`${operation} failed with ${name}:`, String(error).slice(0, 500));
      process.exitCode = 1;
    }
  }
  for (const world of worlds) await world.discard();
}
assert(checked > 0, "No dimension and operation of those names was measured.");
console.log(`${checked} pairs of a dimension and an operation gave right answers.`);
