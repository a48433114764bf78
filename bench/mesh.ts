// Full meshes converge on a number of writes. All nodes share this machine's cores.
import { Command } from "commander";
import { runMesh } from "../scripts/fleet/mesh.js";

const options = new Command("bench/mesh.ts")
  .option("--sizes <counts>", "numbers of nodes", "3,10,25")
  .option("--writes <count>", "writes in all, spread over the nodes", "1000")
  .option("--every <ms>", "time between writes; with 0, all nodes write at once", "0")
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts();

const rows: Record<string, number>[] = [];
for (const size of String(options.sizes).split(",").map(Number)) {
  const run = await runMesh({ size, writes: Number(options.writes), everyMs: Number(options.every) });
  const rounded = Object.entries(run).map(([name, value]) => [name, Number(value.toFixed(value < 1000 ? 2 : 0))]);
  rows.push({ nodes: size, ...Object.fromEntries(rounded) });
}
if (options.json) console.log(JSON.stringify(rows));
else console.table(rows);
