import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hookedProject } from "../support/hooks.js";
import { tempDir, testHome } from "../support/processes.js";

test("a turn on one machine is in the next session on the other, with no command in between", async () => {
  const [laptop, desktop, location] = [hookedProject(), testHome(), join(tempDir(), "vault")];
  await laptop.hook("start", {});
  const { token } = await laptop.home.json("vault", "create", location, "--workspace", "personal");
  await desktop.json("vault", "join", location, token);
  const before = readdirSync(location).length;
  await laptop.hook("prompt", { prompt: "Make refunds round only once." });
  await laptop.hook("stop", { last_assistant_message: "Full refunds now round once." });
  await expect.poll(() => readdirSync(location).filter((name) => name.endsWith(".fmv")).length).toBe(before + 1);
  const { stdout, stderr } = await desktop.run(["list", "--kind", "episode", "--workspace", "personal"]);
  expect(stdout).toContain("Full refunds now round once.");
  expect(stderr).toContain("cannot know what another machine has yet to upload");
  expect(await desktop.run(["status", "--check"])).toMatchObject({ code: 0 });
});
