import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startCli, startServe } from "../../../scripts/fleet/processes.js";

/** Runs `check` against a real `serve` whose workspace ops has one record of each kind. */
export async function withServer(
  check: (server: { api: string; token: string; dir: string; memory: string; proposal: string }) => Promise<boolean>,
) {
  const dir = mkdtempSync(join(tmpdir(), "fleetmem-"));
  const identity = { FLEETMEM_AGENT: "builder", FLEETMEM_WORKSPACE: "ops", FLEETMEM_SESSION: "run-1" };
  const env = { HOME: dir, FLEETMEM_HOME: join(dir, "home"), ...identity };
  const cli = async (...args: string[]) => {
    const ran = await startCli([...args, "--json"], { env, input: "" }).exited;
    if (ran.code !== 0) throw new Error(ran.stdout + ran.stderr);
    return ran.json;
  };
  const served = await startServe([], (words) => startCli(words, { env }));
  try {
    await cli("state", "init", "--governor", "builder", "--template", "ops");
    await cli("decide", "Deploy on Fridays", "--rationale", "It is quiet", "--agent", "architect");
    const proposal = (await cli("state", "propose", "active/now.md", "Ship it.", "--agent", "helper")).id;
    const memory = (await cli("remember", "Deploys need the VPN.", "--subject", "staging")).id;
    const { token } = await cli("token", "create", "--agent", "builder");
    if (!(await check({ api: served.api, token, dir, memory, proposal }))) process.exitCode = 1;
  } finally {
    await served.stop("SIGTERM");
    rmSync(dir, { recursive: true, force: true });
  }
}

export async function succeeds(program: string, args: string[], cwd: string) {
  const [code] = await once(spawn(program, args, { cwd, stdio: "inherit" }), "exit");
  return code === 0;
}
