import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, cleanEnv } from "../../scripts/fleet/processes.js";
import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { BESIDE, EMPTY_NODE, servedHome } from "../harness/programs.js";
import { race } from "../harness/race.js";
import { atBase, cost, type Row } from "../harness/row.js";

const FILES = 200;

/** Whole processes, as `setup` has Claude Code run them in a repository. Each turn changes a file. */
export async function* hooks(bench: Bench): AsyncIterable<Row> {
  for (const [size, beside] of bench.plan.sizes.flatMap((size) => [[size, ""] as const, [size, BESIDE] as const])) {
    const home = await (beside ? servedHome(bench, size) : bench.home(size));
    const question = await bench.plan.stock.questions(size);
    const cwd = join(home.dir, "project");
    mkdirSync(cwd);
    for (let file = 0; file < FILES; file++) writeFileSync(join(cwd, `${file}.txt`), "");
    const author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
    for (const args of ["init -q", "add .", "commit -qm Start"])
      execFileSync("git", [...author, ...args.split(" ")], { cwd });
    let turns = 0;
    const hook = (moment: string, input: object): string =>
      execFileSync(process.execPath, [CLI, "hook", moment, "--client", "claude-code", "--personal", "personal"], {
        env: cleanEnv(home.env),
        encoding: "utf8",
        input: JSON.stringify({ session_id: "window", cwd, ...input }),
      });
    const timings = await race(
      { rounds: bench.rounds(25), warmUp: 3 },
      {
        empty: EMPTY_NODE,
        everyday: { run: () => hook("prompt", { prompt: "go on" }) === "" },
        prompt: {
          run() {
            const { query, text } = question();
            return hook("prompt", { prompt: query }).includes(text.slice(0, 40));
          },
          after: () => writeFileSync(join(cwd, "0.txt"), String(turns)),
          least: 0.6,
        },
        stop: {
          // The episodes are counted afterwards.
          run: () => /^(\{"decision".*\n)?$/.test(hook("stop", { last_assistant_message: newMemory().text })),
          after: () => turns++,
        },
      },
    );
    const { total } = await home.json("list", "--workspace", "personal", "--kind", "episode");
    if (total !== turns) throw new Error(`${turns} turns made ${total} episodes.`);
    const floor = { size, against: "empty Node process", theirs: timings.empty };
    yield cost({ work: `Prompt hook, with a match${beside}`, ours: timings.prompt, ...floor }, atBase(size, 1.6));
    yield cost({ work: `Prompt hook, everyday prompt${beside}`, ours: timings.everyday, ...floor }, atBase(size, 1.6));
    yield cost({ work: `Stop hook${beside}`, ours: timings.stop, ...floor }, atBase(size, 1.6));
  }
}
