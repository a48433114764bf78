import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CliHome } from "../../scripts/fleet/home.js";
import { cleanEnv } from "../../scripts/fleet/processes.js";
import { waitFor } from "../../scripts/fleet/stage.js";
import { aiMemoryOf } from "../peers/ai-memory.js";
import { engramOf } from "../peers/engram.js";
import { type Program, shows } from "../peers/program.js";
import { holds } from "../recall/corpus.js";
import type { Bench } from "./bench.js";
import type { Contender } from "./race.js";
import { BASE_SIZE } from "./row.js";

export const EMPTY_NODE: Contender<unknown> = { run: () => execFileSync(process.execPath, ["-e", ""]).length === 0 };

/** What a command prints for a person. */
export const printed = (home: CliHome, args: string[], cwd?: string): string =>
  execFileSync(process.execPath, [home.cli, ...args], { env: cleanEnv(home.env), encoding: "utf8", cwd });

export const BESIDE = ", beside `serve`";

/** A home whose commands and hooks are answered by its resident process. */
export async function servedHome(bench: Bench, size: number): Promise<CliHome> {
  const home = await bench.home(size);
  await home.serve();
  await waitFor("the resident", async () => existsSync(join(home.dir, "resident.json")));
  return home;
}

export function fleetmemOn(home: CliHome): Program {
  return {
    remember: ({ text, subject }) => printed(home, ["remember", text, "--subject", subject]).startsWith("Remembered"),
    recalls: (asked) => shows(printed(home, ["recall", asked.query]), asked),
    async connect() {
      const { data, close } = await home.mcp();
      return {
        remember: async ({ text, subject }) => (await data("remember", { text, subject })).created,
        recalls: async (asked) => holds((await data("recall", { query: asked.query })).results, asked),
        close,
      };
    },
  };
}

export const NATIVES = ["engram", "ai-memory"];

/** By name, with the same memories: `ours`, `released`, and up to the base size the `NATIVES` that were given. */
export async function programsAt(bench: Bench, size: number): Promise<Record<string, Program>> {
  const { engram, aiMemory } = bench.plan;
  const programs: Record<string, Program> = await bench.sides(async (side) => fleetmemOn(await side.home(size)));
  if (engram && size <= BASE_SIZE) programs.engram = await engramOf(bench, engram, size);
  if (aiMemory && size <= BASE_SIZE) programs["ai-memory"] = await aiMemoryOf(bench, aiMemory, size);
  return programs;
}
