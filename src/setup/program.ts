import { cpSync, existsSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** Where npx, pnpm dlx and bunx unpack a package for one run. */
const PACKAGE_CACHE = /[\\/](_npx|dlx|dlx-\d+|bunx-[^\\/]+)[\\/]/;
const BUILD_LEFTOVERS = /better-sqlite3[\\/](deps|build[\\/]Release[\\/]obj(\.target)?)$/;

export interface Program {
  /** The script that a client should start. */
  script: string;
  /** Makes it exist. */
  install(): void;
}

/** The running command. One that runs from a package cache is copied into the home, where it outlives the cache. */
export function durableProgram(running: string, home: string): Program {
  const script = realpathSync(running);
  const start = script.indexOf(`${sep}node_modules${sep}`);
  if (start < 0 || !PACKAGE_CACHE.test(script)) return { script, install: () => {} };

  const modules = join(script.slice(0, start), "node_modules");
  // The bundle's name holds a hash of its code, and the SQLite addon fits one version of Node.
  const bundle = readdirSync(dirname(script)).find((name) => name.startsWith("command-")) ?? "command";
  const copy = join(home, "program", `${bundle.replace(/\.\w+$/, "")}-abi${process.versions.modules}`);
  return {
    script: join(copy, "node_modules", relative(modules, script)),
    install() {
      if (existsSync(copy)) return;
      const draft = `${copy}.tmp`;
      rmSync(draft, { recursive: true, force: true });
      const filter = (path: string): boolean => !BUILD_LEFTOVERS.test(path);
      cpSync(modules, join(draft, "node_modules"), { recursive: true, verbatimSymlinks: true, filter });
      renameSync(draft, copy);
    },
  };
}
