// Shows the recorded results, and measures nothing.
import { Argument, Command } from "commander";
import { table } from "../harness/table.js";
import { drawPage } from "./draw.js";
import { readResults } from "./results.js";

const results = readResults();
const command = new Command("npx tsx bench/page/main.ts")
  .addArgument(new Argument("[groups...]", "print only these groups' rows").choices(Object.keys(results)))
  .option("--draw", "write the table and the plot of docs/performance.md instead")
  .parse();

if (command.opts().draw) drawPage();
else {
  const groups = command.args.length > 0 ? command.args : Object.keys(results);
  const rows = groups.flatMap((group) => results[group]?.rows ?? []);
  console.log(table(rows, true));
}
