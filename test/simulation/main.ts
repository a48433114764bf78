import { simulate } from "./bundle.js";
import { PLANTED_BUGS } from "./planted-bugs.js";

// npm run simulate [-- --seeds N] [--from SEED]   many histories
// npm run simulate -- --seed SEED                 one history, with its trace
// npm run simulate -- --planted                   checks that each planted bug is caught

const HISTORIES_PER_BUG = 1000;
const args = process.argv.slice(2);

if (args.includes("--planted")) {
  let missed = 0;
  for (const bug of PLANTED_BUGS) {
    const { stdout, stderr } = await simulate(
      ["--seeds", String(HISTORIES_PER_BUG), "--first-only", "--json"],
      "pipe",
      bug,
    );
    if (!stdout) throw new Error(stderr);
    const [caught] = JSON.parse(stdout).failures;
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
