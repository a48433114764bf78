import { cpSync, existsSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative, sep } from "node:path";

/** Where npx, pnpm dlx and bunx unpack a package for one run. */
const PACKAGE_CACHE = /[\\/](_npx|dlx|dlx-\d+|bunx-[^\\/]+)[\\/]/;
const BUILD_LEFTOVERS = /better-sqlite3[\\/](deps|build[\\/]Release[\\/]obj(\.target)?)$/;

export interface Program {
  /** The script that a client should start. */
  script: string;
  /** Makes it exist. */
  install(): void;
}

/** A version manager's folder for one shell, or one that npm puts on the PATH for one script. */
const PASSING = /fnm_multishells|node_modules|[\\/](?:yarn--|xfs-)/;

/** This Node by a path that outlasts its upgrade, such as /opt/homebrew/bin/node for one in a folder of that version. */
export function durableNode(): string {
  const own = realpathSync(process.execPath);
  const links = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !PASSING.test(folder))
    .map((folder) => join(folder, basename(process.execPath)))
    .filter((path) => existsSync(path) && realpathSync(path) === own);
  return links.find((path) => !/\d+\.\d+/.test(path)) ?? process.execPath;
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
