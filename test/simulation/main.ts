import { type PlantedBug, simulate } from "./bundle.js";
import { PLANTED_BUGS } from "./planted-bugs.js";

// npm run simulate [-- --seeds N] [--from SEED]   many histories
// npm run simulate -- --seed SEED                 one history, with its trace
// npm run simulate -- --planted                   checks that each planted bug is caught

/** A bug that needs a restore and a partition to meet shows in about one history of several thousand. */
const HISTORIES_PER_BUG = 20_000;
const args = process.argv.slice(2);

async function firstFailure(seeds: string[], bug?: PlantedBug) {
  const { stdout, stderr } = await simulate([...seeds, "--first-only", "--json"], "pipe", bug);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).failures[0];
}

if (args.includes("--planted")) {
  let missed = 0;
  for (const bug of PLANTED_BUGS) {
    const caught = await firstFailure(["--from", String(bug.fromSeed ?? 1), "--seeds", String(HISTORIES_PER_BUG)], bug);
    // A seed that fails anyway says nothing about the bug.
    if (caught && (await firstFailure(["--seed", String(caught.seed)])))
      throw new Error(`Seed ${caught.seed} fails with no bug planted.`);
    console.log(
      caught
        ? `caught  ${bug.name}\n        seed ${caught.seed}: ${caught.violation.split("\n")[0]}`
        : `MISSED  ${bug.name}`,
    );
    if (!caught) missed++;
  }
  console.log(`planted: ${PLANTED_BUGS.length - missed} passed, ${missed} failed`);
  process.exitCode = missed > 0 ? 1 : 0;
} else process.exitCode = (await simulate(args, "inherit")).status ?? 1;
