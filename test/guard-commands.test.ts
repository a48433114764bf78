import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, testNode } from "./support/nodes.js";
import { tempDir, testHome } from "./support/processes.js";

function project() {
  const dir = join(tempDir(), "my project");
  mkdirSync(join(dir, "tasks"), { recursive: true });
  writeFileSync(join(dir, "tasks/1.md"), "PENDING REPLY to Sam\n");
  return dir;
}

test("a hook answers in its client's shape, about the project that its input names, within 8,000 bytes", async () => {
  const home = testHome();
  const node = as(testNode({ home: home.dir }));
  for (let note = 0; note < 20; note++) await node.remember({ text: `${note} ${'"\\'.repeat(300)} end` });
  const dir = project();
  const [nested, flat] = await Promise.all([
    home.run(["brief", "--hook", "claude-code", "--budget", "9000"], { input: JSON.stringify({ cwd: dir }) }),
    home.run(["brief", "--hook", "cursor"], { input: JSON.stringify({ workspace_roots: [dir] }) }),
  ]);
  expect(nested.json.hookSpecificOutput.hookEventName).toBe("SessionStart");
  for (const context of [nested.json.hookSpecificOutput.additionalContext, flat.json.additional_context]) {
    expect(context).toMatch(/tasks\/1.md:1: PENDING REPLY to Sam.* end\n\nNot shown: \d+ memories/s);
  }
  for (const { stdout } of [nested, flat]) expect(Buffer.byteLength(stdout)).toBeLessThanOrEqual(8000);
});

test("a hook exits 0 with no identity, a broken home, bad input or input that never ends", async () => {
  const home = testHome();
  const broken = join(tempDir(), "file");
  writeFileSync(broken, "");
  const hook = ["brief", "--hook", "gemini"];
  const runs = await Promise.all([
    home.run(hook, { cwd: project(), env: { FLEETMEM_WORKSPACE: undefined }, input: "{" }),
    home.run([...hook, "--home", broken]),
    home.start(hook, { cwd: project() }).exited,
  ]);
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(runs.map(({ json }) => json.hookSpecificOutput.additionalContext)).toEqual([
    expect.stringMatching(/PENDING REPLY to Sam.*Missing identity: workspace/s),
    expect.stringContaining("could not be read"),
    expect.stringContaining("PENDING REPLY to Sam"),
  ]);
  expect(await home.error("brief", "--hook", "vim")).toMatchObject({
    exit: 2,
    hint: expect.stringContaining("cursor"),
  });
});

test("`guard evaluate` takes a case's input from a file, and refuses what is no situation", async () => {
  const home = testHome();
  const { input, expected } = JSON.parse(readFileSync(new URL("cases/guard.json", import.meta.url), "utf8")).at(-1);
  const file = join(tempDir(), "case.json");
  writeFileSync(file, JSON.stringify(input));
  expect(await home.json("guard", "evaluate", file)).toMatchObject(expected);
  writeFileSync(file, "null");
  for (const bad of [file, home.dir]) expect((await home.error("guard", "evaluate", bad)).exit).toBe(2);
  expect(await home.error("guard", "evaluate", `${file}.gone`)).toMatchObject({ code: "not_found", exit: 3 });
});
