import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type TestHome, tempDir, testHome } from "../support/processes.js";

async function failures(home: TestHome, through: string[] = []) {
  const { code, json } = await home.run(["doctor", "--json"], { cwd: tempDir(), through });
  expect([code, json.ok]).toEqual(json.checks.every(({ ok }) => ok) ? [0, true] : [1, false]);
  return json.checks.filter(({ ok }) => !ok);
}

test("doctor reports on a database that will not open, and leaves it as it is", async () => {
  const home = testHome();
  expect(await failures(home)).toEqual([]);
  const file = join(home.dir, "fleetmem.db");
  const garbage = "not a database ".repeat(500);
  writeFileSync(file, garbage);
  const { code, stdout } = await home.run(["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ok +disk .*^FAIL +database .*corrupt.*fix: Run `fleetmem reseed`.*1 check failed/ms);
  expect(readFileSync(file, "utf8")).toBe(garbage);
});

test("doctor reports a home that this user cannot write", async () => {
  const home = testHome();
  await home.json("remember", "Deploys need the VPN.");
  chmodSync(home.dir, 0o500);
  // Permission bits bind root only once it gives up the right to override them.
  const through = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  const found = await failures(home, through).finally(() => chmodSync(home.dir, 0o700));
  expect(found[0]).toMatchObject({ name: "permissions", fix: expect.stringContaining("chmod -R u+rwX") });
});

test("doctor reports a key that is damaged or gone, and makes no new one", async () => {
  const home = testHome();
  await home.json("remember", "Deploys need the VPN.");
  const file = join(home.dir, "node.key");
  writeFileSync(file, "damaged");
  expect(await failures(home)).toMatchObject([{ name: "key", fix: expect.stringContaining("key export") }]);
  rmSync(file);
  expect(await failures(home)).toMatchObject([{ name: "key", fix: expect.stringContaining("--recover") }]);
  expect(existsSync(file)).toBe(false);
});

test("doctor finds a client whose command is gone", async () => {
  const [home, project] = [testHome(), tempDir()];
  await home.json("setup", "cursor", "--dir", project);
  expect(await failures(home)).toEqual([]);
  const file = join(project, ".cursor/mcp.json");
  writeFileSync(file, readFileSync(file, "utf8").replace("cli.cjs", "moved.cjs"));
  expect(await failures(home)).toMatchObject([
    { name: "client", message: expect.stringContaining("moved.cjs"), fix: expect.stringContaining("setup cursor") },
  ]);
});

test("in a thin client, doctor checks the API and the token", async () => {
  const hub = testHome();
  const [{ api }, { token }] = [await hub.serve(), await hub.json("token", "create")];
  const thin = testHome({ FLEETMEM_URL: api, FLEETMEM_TOKEN: token });
  expect(await failures(thin)).toEqual([]);
  await hub.json("token", "revoke", token);
  expect(await failures(thin)).toMatchObject([{ name: "api" }]);
});

test("for a hub on PostgreSQL, doctor reports a database that does not answer", async () => {
  const home = testHome({ FLEETMEM_STORE: `postgres:///hub?host=${tempDir()}` });
  expect(await failures(home)).toMatchObject([{ name: "database", message: expect.stringContaining("ENOENT") }]);
});
