// Has promtool check the example configuration, its alerts, and what a real hub and edge serve.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onStage } from "../../../scripts/fleet/stage.js";
import { scrape } from "../../support/metrics.js";

const [program = "promtool"] = process.argv.slice(2);
const promtool = (args: string[], input = "") =>
  execFileSync(program, args, { input, stdio: ["pipe", "inherit", "inherit"] });

const env = { FLEETMEM_AGENT: "prometheus", FLEETMEM_WORKSPACE: "ops", FLEETMEM_SESSION: "run-1" };
await onStage(async (newHome) => {
  const [hub, edge] = [newHome("hub", env), newHome("edge", env)];
  const dir = dirname(hub.dir);
  cpSync("deploy/prometheus", dir, { recursive: true });
  writeFileSync(join(dir, "fleetmem.token"), "token");
  promtool(["check", "config", join(dir, "prometheus.yml")]);
  promtool(["test", "rules", "test/lanes/metrics/alerts.test.yml"]);

  const { api } = await hub.serve();
  await edge.join(hub, 'an "edge" \\');
  await edge.json("remember", "Deploys need the VPN.", "--subject", "staging");
  const apis = new Map([
    [hub, api],
    [edge, (await edge.serve()).api],
  ]);
  let served = "";
  for (const [node, url] of apis) {
    const { status, text } = await scrape(url, (await node.json("token", "create", "--read-only")).token);
    assert.equal(status, 200);
    promtool(["check", "metrics"], text);
    served += text;
  }
  const rules = readFileSync("deploy/prometheus/alerts.yml", "utf8");
  for (const name of rules.match(/fleetmem_\w+/g) ?? []) assert.match(served, new RegExp(`^${name}[{ ]`, "m"));
  const manual = readFileSync("docs/monitoring.md", "utf8");
  for (const name of served.match(/(?<=^# TYPE fleetmem_)\w+/gm) ?? []) {
    assert.ok(manual.includes(`\`${name}\``), `docs/monitoring.md lacks ${name}`);
  }
  console.log("The metrics are well formed and documented, and the alerts use only those that are served.");
});
