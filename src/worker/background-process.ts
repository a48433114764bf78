import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { parse } from "node:path";
import { fileURLToPath } from "node:url";
import type { Home } from "../store/home.js";

/** Starts background-sync.ts on a home, tied to nothing of this process: not its terminal, its pipes or its folder. */
export async function startBackgroundSync({ dir }: Home): Promise<void> {
  const program = fileURLToPath(new URL("./background-sync.js", import.meta.url));
  // An application that bundles the library leaves that file behind.
  if (!existsSync(program)) return;
  const options = { cwd: parse(dir).root, detached: true, stdio: "ignore", windowsHide: true } as const;
  const child = spawn(process.execPath, [program, dir], options);
  await once(child, "spawn");
  child.unref();
}
