import { type PlantedBug, simulate } from "./bundle.js";
import { PLANTED_BUGS } from "./planted-bugs.js";

// npm run simulate [-- --seeds N] [--from SEED]   many histories
// npm run simulate -- --seed SEED                 one history, with its trace
// npm run simulate -- --tasks ...                 the same, for histories of tasks; --vaults, of a vault
// npm run simulate -- --planted [--tasks]         checks that each planted bug is caught, or each one in tasks

/** A bug that needs a restore and a partition to meet shows in about one history of several thousand. */
const HISTORIES_PER_BUG = 20_000;
/** Those in tasks and vaults are not so rare, and their histories cost more. */
const OTHER_HISTORIES_PER_BUG = 300;
const args = process.argv.slice(2);

async function firstFailure(seeds: string[], bug?: PlantedBug) {
  const { stdout, stderr } = await simulate([...seeds, "--first-only", "--json"], "pipe", bug);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).failures[0];
}

if (args.includes("--planted")) {
  let missed = 0;
  const only = ["tasks", "vaults"].find((kind) => args.includes(`--${kind}`));
  const bugs = PLANTED_BUGS.filter(({ kind }) => !only || kind === only);
  for (const bug of bugs) {
    const [mode, most] = bug.kind ? [[`--${bug.kind}`], OTHER_HISTORIES_PER_BUG] : [[], HISTORIES_PER_BUG];
    const caught = await firstFailure([...mode, "--from", String(bug.fromSeed ?? 1), "--seeds", String(most)], bug);
    // A seed that fails anyway says nothing about the bug.
    if (caught && (await firstFailure([...mode, "--seed", String(caught.seed)])))
      throw new Error(`Seed ${caught.seed} fails with no bug planted.`);
    console.log(
      caught
        ? `caught  ${bug.name}\n        seed ${caught.seed}: ${caught.violation.split("\n")[0]}`
        : `MISSED  ${bug.name}`,
    );
    if (!caught) missed++;
  }
  console.log(`planted: ${bugs.length - missed} passed, ${missed} failed`);
  process.exitCode = missed > 0 ? 1 : 0;
} else process.exitCode = (await simulate(args, "inherit")).status ?? 1;
