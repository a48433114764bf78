import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

export interface PlantedBug {
  name: string;
  file: string;
  find: string;
  replace: string;
  /** For a rare bug: where the search starts, so that it ends soon. Move it when the histories change. */
  fromSeed?: number;
  /** The kind of history that it is looked for in, if not the ordinary one. */
  kind?: "tasks" | "vaults";
}

/** Lets a simulated node of an older release take a kind out of those that the code knows. */
const SHARE_KINDS = "\nglobalThis.knownKinds = KINDS;";

function substitutions(bug: PlantedBug | undefined): Plugin {
  return {
    name: "simulation",
    setup(bundler) {
      bundler.onResolve({ filter: /^node:crypto$/ }, ({ importer }) =>
        importer === resolve("src/log/keys.ts") ? { path: resolve("test/simulation/quick-crypto.ts") } : undefined,
      );
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const source = readFileSync(path, "utf8") + (path === resolve("src/records/kinds.ts") ? SHARE_KINDS : "");
        if (!bug || path !== resolve(bug.file)) return { contents: source, loader: "ts" };
        if (source.split(bug.find).length !== 2)
          throw new Error(`"${bug.name}" no longer fits ${bug.file}: update planted-bugs.ts.`);
        return { contents: source.replace(bug.find, () => bug.replace), loader: "ts" };
      });
    },
  };
}

/** Bundles the simulator with the real sources, one bug planted in them if given, and runs it. */
export async function simulate(args: readonly string[], stdio: "inherit" | "pipe", bug?: PlantedBug) {
  // Inside node_modules, so that the bundle finds the packages.
  mkdirSync("node_modules/.cache", { recursive: true });
  const dir = mkdtempSync("node_modules/.cache/simulation-");
  try {
    const outfile = join(dir, "run.mjs");
    const plugins = [substitutions(bug)];
    await build({
      entryPoints: ["test/simulation/run.ts"],
      outfile,
      plugins,
      bundle: true,
      packages: "external",
      format: "esm",
      platform: "node",
    });
    return spawnSync(process.execPath, [outfile, ...args], { stdio, encoding: "utf8" });
  } finally {
    rmSync(dir, { recursive: true });
  }
}
