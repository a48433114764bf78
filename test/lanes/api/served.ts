import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { onStage } from "../../../scripts/fleet/stage.js";

/** Runs `check` against a real `serve` whose workspace ops has one record of each kind. */
export async function withServer(
  check: (server: { api: string; token: string; dir: string; memory: string; proposal: string }) => Promise<boolean>,
) {
  await onStage(async (newHome) => {
    const home = newHome("home", { FLEETMEM_AGENT: "builder", FLEETMEM_WORKSPACE: "ops", FLEETMEM_SESSION: "run-1" });
    const dir = dirname(home.dir);
    home.env.HOME = dir;
    const { api } = await home.serve();
    await home.json("state", "init", "--governor", "builder", "--template", "ops");
    await home.json("decide", "Deploy on Fridays", "--rationale", "It is quiet", "--agent", "architect");
    const proposal = (await home.json("state", "propose", "active/now.md", "Ship it.", "--agent", "helper")).id;
    const memory = (await home.json("remember", "Deploys need the VPN.", "--subject", "staging")).id;
    const { token } = await home.json("token", "create", "--agent", "builder");
    if (!(await check({ api, token, dir, memory, proposal }))) process.exitCode = 1;
  });
}

export async function succeeds(program: string, args: string[], cwd: string) {
  const [code] = await once(spawn(program, args, { cwd, stdio: "inherit" }), "exit");
  return code === 0;
}
