// fleetmem beside its peers and floors. bench/README.md has the method, and results.json the last recorded run.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { onStage } from "../scripts/fleet/stage.js";
import { Bench, type Group, type Plan } from "./harness/bench.js";
import type { Row } from "./harness/row.js";
import { Stock } from "./harness/stock.js";
import { figure, table } from "./harness/table.js";
import { drawPage } from "./page/draw.js";
import { saveResults } from "./page/results.js";
import { catchUp, frames, importing } from "./rows/bulk.js";
import { fleetRecall } from "./rows/fleet-recall.js";
import { disk, idle, memory } from "./rows/footprint.js";
import { hooks } from "./rows/hooks.js";
import { quorum, relay, writers } from "./rows/http.js";
import { mcp } from "./rows/mcp.js";
import { preflight } from "./rows/preflight.js";
import { recall } from "./rows/recall.js";
import { hub, mesh } from "./rows/scale.js";
import { syncing, transcripts } from "./rows/sources.js";
import { start } from "./rows/start.js";
import { tasks } from "./rows/tasks.js";
import { vaults } from "./rows/vaults.js";
import { vectors } from "./rows/vectors.js";
import { purge, waits } from "./rows/waits.js";
import { write } from "./rows/write.js";

const GROUPS: Record<string, Group> = {
  write,
  recall,
  mcp,
  start,
  hooks,
  preflight,
  import: importing,
  transcripts,
  "import-sync": syncing,
  "catch-up": catchUp,
  frames,
  relay,
  "fleet-recall": fleetRecall,
  writers,
  quorum,
  hub,
  mesh,
  tasks,
  vaults,
  waits,
  purge,
  memory,
  idle,
  disk,
  vectors,
};
/** The groups with the main targets, at the sizes that those are stated for. `mcp` has more, for the plot. */
const HEADLINE: Record<string, number[]> = {
  start: [1e4],
  hooks: [1e4],
  mcp: [1e3, 1e4, 1e5],
  quorum: [],
  import: [1e5],
  "catch-up": [1e5],
  hub: [],
  mesh: [],
};
const SHORT_EFFORT = 0.1;
const NOTES = fileURLToPath(new URL("recall/notes", import.meta.url));

function count(typed: string): number {
  if (!/^[1-9]\d*000$/.test(typed)) throw new InvalidArgumentError("Give whole thousands, such as 10000.");
  return Number(typed);
}

function groupName(typed: string): string {
  if (!Object.hasOwn(GROUPS, typed)) throw new InvalidArgumentError(`The groups are ${Object.keys(GROUPS)}.`);
  return typed;
}

function binary(typed: string): string {
  if (!existsSync(typed)) throw new InvalidArgumentError("There is no such file.");
  return resolve(typed);
}

const options = new Command("npm run bench --")
  .option("--sizes <counts>", "numbers of memories (default: 1000,10000,100000,1000000)", (typed) =>
    typed.split(",").map(count),
  )
  .option("--only <groups>", `some of ${Object.keys(GROUPS)}`, (typed) => typed.split(",").map(groupName))
  .addOption(new Option("--headline", "the main targets' groups, each at its own sizes").conflicts(["sizes", "short"]))
  .option("--engram <path>", "compare with this engram binary", binary)
  .option("--ai-memory <path>", "compare with this ai-memory binary", binary)
  .option("--bulk-up-to <count>", "the largest size for import, catch-up and waits", count, 100_000)
  .option("--keep <dir>", "keep the filled stores here, and reuse them")
  .option("--short", "a tenth of the rounds, at 1,000 memories: shows that it works, and little else")
  .option("--data <dir>", "memories.jsonl and questions.jsonl for fleet-recall", NOTES)
  .addOption(new Option("--record", "save to results.json, and redraw docs/performance.md").conflicts("short"))
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts<{
    sizes?: number[];
    only?: string[];
    headline?: true;
    engram?: string;
    aiMemory?: string;
    bulkUpTo: number;
    keep?: string;
    data: string;
    record?: true;
    short?: true;
    json?: true;
  }>();

// Loading extra certificates can triple the start of an empty process, which would flatter the ratios.
delete process.env.NODE_EXTRA_CA_CERTS;

const stockDir = options.keep ?? mkdtempSync(join(tmpdir(), "fleetmem-stock-"));
if (!options.keep) process.on("exit", () => rmSync(stockDir, { recursive: true, force: true }));
const stock = new Stock(stockDir);

function planFor(group: string): Plan {
  const { headline, short, bulkUpTo, data, engram, aiMemory } = options;
  const usual = (headline && HEADLINE[group]) || (short ? [1000] : [1e3, 1e4, 1e5, 1e6]);
  const sizes = options.sizes?.toSorted((a, b) => a - b) ?? usual;
  const bulkSizes = [...new Set(sizes.map((size) => Math.min(size, bulkUpTo)))];
  return { sizes, bulkSizes, effort: short ? SHORT_EFFORT : 1, stock, data, engram, aiMemory };
}

const measured: Record<string, Row[]> = {};
for (const name of options.only ?? Object.keys(options.headline ? HEADLINE : GROUPS)) {
  const rows: Row[] = [];
  const startMs = performance.now();
  try {
    await onStage(async (newHome, defer) => {
      for await (const row of (GROUPS[name] as Group)(new Bench(planFor(name), newHome, defer))) {
        const against = row.against ? `, against ${row.against}` : "";
        console.error(`  ${row.work}, at ${row.size}${against}: ${figure(row.result)} ${row.unit}`);
        rows.push(row);
      }
    });
    if (options.record) {
      saveResults(name, rows);
      drawPage();
    }
    console.error(`${name} took ${figure((performance.now() - startMs) / 1000)} s`);
  } catch (error) {
    // A wrong answer fails the run. A missed target does not, since a busy machine can cause one.
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
  measured[name] = rows;
}

console.log(options.json ? JSON.stringify(measured) : table(Object.values(measured).flat(), true));
