import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { hookedProject } from "../support/hooks.js";
import { CLI, start, tempDir, testHome } from "../support/processes.js";

const script = (code) => ["--", process.execPath, "-e", code];

test("workers drain a queue, and each task ends as its command did", async () => {
  const home = testHome();
  const { id } = await home.json("task", "add", "first");
  await home.json("task", "add", "second", "--after", id);
  const bad = await home.json("task", "add", "bad", "--priority", "-1");
  await home.json("task", "add", "never", "--after", bad.id);
  await home.json("task", "add", "own");
  const job = script(`
    const { id, title } = JSON.parse(process.env.FLEETMEM_TASK);
    if (title === "own") require("child_process").execFileSync(process.execPath, [${JSON.stringify(CLI)}, "task", "done", id, "--result", "by itself"]);
    console.log("did", title, "with Password: Zx81kq0wTr7vB2mN9pLs");
    process.exitCode = title === "bad" ? 3 : 0;`);
  const workers = await Promise.all([1, 2].map(() => home.run(["task", "run", "--loop", "--json", ...job])));
  const worked = workers.flatMap(({ stdout }) => JSON.parse(stdout).results);
  expect(worked).toMatchObject(Array(4).fill({ confirmed: true }));
  const { results } = await home.json("task", "list");
  expect(Object.fromEntries(results.map(({ title, result, blocked }) => [title, result ?? blocked]))).toEqual({
    first: "did first with Password: [masked]",
    second: "did second with Password: [masked]",
    own: "by itself",
    bad: expect.stringMatching(/^The command exited with 3/),
    never: expect.stringContaining("which failed"),
  });

  const dir = tempDir();
  await home.json("state", "mirror", dir);
  expect(readFileSync(join(dir, "core/tasks.md"), "utf8")).toMatch(
    /## Open\n\n- \[ \] never.*## Done\n\n- \[x\] first/s,
  );
  await home.json("task", "add", "unstartable");
  expect((await home.run(["task", "run", "--", join(dir, "missing")])).code).toBe(2);
  expect((await home.json("task", "list", "--ready")).results).toMatchObject([{ title: "unstartable" }]);
});

test("a lost lease stops the command", async () => {
  const home = testHome();
  const { id } = await home.json("task", "add", "long");
  const file = join(tempDir(), "started");
  const job = script(`require("fs").writeFileSync(${JSON.stringify(file)}, ""); setInterval(() => {}, 1000)`);
  const worker = start(["task", "run", "--lease", "6s", ...job], { env: home.env });
  await expect.poll(() => existsSync(file)).toBe(true);
  await home.json("task", "cancel", id);
  expect(await worker.exited).toMatchObject({ code: 5, stderr: expect.stringContaining("is cancelled") });
});

test("a live MCP server renews its claim, and the task is offered again once it has gone", async () => {
  const home = testHome();
  const agent = await home.mcp();
  const { id } = await agent.data("task", { action: "add", title: "Migrate", result: "for another action" });
  const claimed = await agent.data("task", { action: "claim", lease: "4s" });
  const renewedPast = async () => (await home.json("task", "get", id)).expiresAt > claimed.expiresAt;
  await expect.poll(renewedPast).toBe(true);
  expect(await home.error("task", "claim", id)).toMatchObject({ code: "already_claimed" });

  const waiting = agent.call("message", { action: "wait" });
  await home.json("send", "Ready?", "--needs-reply", "--agent", "lead");
  expect((await waiting).text).toMatch(/^\[\w{12}\] message \(from lead, needs a reply\): Ready\?/);
  await agent.close();
  expect((await home.json("wait", "--agent", "lead")).events).toMatchObject([{ type: "task", id }]);
});

test("a prompt brings unread messages and held tasks, once", async () => {
  const { home, hook } = hookedProject();
  const goOn = async () => JSON.stringify((await hook("prompt", { prompt: "go on" })) ?? "");
  await home.json("send", "Staging is free.", "--agent", "lead");
  await home.json("task", "add", "Migrate the orders");
  await home.json("task", "claim", "--session", "window-1");
  expect(await goOn()).toMatch(/Message from lead.*Staging is free.*you hold it\): Migrate the orders/);
  expect(await goOn()).not.toMatch(/Staging|Migrate/);
});

test("a worker whose reader has left still finishes its task", async () => {
  const home = testHome();
  const { id } = await home.json("task", "add", "chatty");
  const job = script(`for (let n = 0; n < 50000; n++) console.log("line", n)`);
  const worker = spawn(process.execPath, [CLI, "task", "run", ...job], { env: home.env });
  worker.stdout.destroy();
  expect(await once(worker, "exit")).toEqual([0, null]);
  expect(await home.json("task", "get", id)).toMatchObject({ state: "done", result: expect.stringMatching(/49999$/) });
});

test("a thin client's worker keeps its result while the server restarts", async () => {
  const home = testHome();
  const { id } = await home.json("task", "add", "long");
  const { token } = await home.json("token", "create", "--agent", "builder", "--workspace", "ops");
  const served = await home.serve();
  const job = script(`process.kill(${served.child.pid}, "SIGKILL"); console.log("precious")`);
  const worker = start(["task", "run", ...job], {
    env: { ...home.env, FLEETMEM_HOME: "", FLEETMEM_URL: served.api, FLEETMEM_TOKEN: token },
  });
  // Longer than it goes on asking voters for an end that is saved.
  await setTimeout(12_000);
  await home.serve("--api", new URL(served.api).host);
  expect(await worker.exited).toMatchObject({ code: 0 });
  expect(await home.json("task", "get", id)).toMatchObject({ state: "done", result: "precious" });
});
