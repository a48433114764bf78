import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { LIMITS } from "../../src/limits.js";
import { tempDir, testHome } from "../support/processes.js";

it("refuses with the right exit codes, and shows the current text on a stale base", async () => {
  const home = testHome();
  const text = "# Plan\r\n\r\nShip it.\r\n";
  await home.run(["state", "write", "plan.md", "-"], { input: text });
  expect((await home.run(["state", "read", "plan.md", "--raw"])).stdout).toBe(text);
  expect(await home.run(["state", "write", "plan.md", "x"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("Ship it."),
  });
  expect(await home.error("state", "delete", "plan.md", "--agent", "pm")).toMatchObject({ exit: 4, code: "not_owner" });
});

it("takes a large folder, a write-back and the mirror through a thin client, with the files on its own side", async () => {
  const server = testHome();
  const { token } = await server.json("token", "create", "--agent", "lead");
  const { api } = await server.serve();
  const client = testHome({ FLEETMEM_URL: api, FLEETMEM_TOKEN: token, FLEETMEM_AGENT: "lead" });
  const [source, mirror] = [tempDir(), tempDir()];
  mkdirSync(join(source, "active"));
  writeFileSync(join(source, "active/now.md"), "Our own text.");
  for (let n = 0; n <= LIMITS.listResults; n++) writeFileSync(join(source, `${n}.md`), `Note ${n}`);

  const made = await client.json("state", "init", "--governor", "lead", "--template", "ops", "--from", source);
  expect(made.documents).toHaveLength(LIMITS.listResults + 8);
  expect(made.documents).toContainEqual(expect.objectContaining({ path: "active/now.md", owner: "pm" }));

  const watcher = client.start(["state", "mirror", mirror, "--watch", "--json"]);
  await expect.poll(() => watcher.output.stderr).toContain("Watching");
  expect(made.documents.filter(({ path }) => !existsSync(join(mirror, path)))).toEqual([]);
  expect(readFileSync(join(mirror, "active/now.md"), "utf8")).toBe("Our own text.");
  const input = JSON.stringify({ decisions: [{ decision: "Use queues", rationale: "They absorb bursts" }] });
  expect(await client.run(["write-back", "-"], { input })).toMatchObject({ code: 0 });
  await expect
    .poll(() => readFileSync(join(mirror, "core/history/decisions.md"), "utf8"))
    .toContain("They absorb bursts");
  expect(await watcher.stop()).toMatchObject({ code: 0, json: { kept: [] } });
});
