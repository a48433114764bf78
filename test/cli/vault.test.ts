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

test("every vault command runs, and a mistyped one does not quote the token", async () => {
  const [home, other, location, newLocation] = [testHome(), testHome(), tempDir(), tempDir()];
  const first = await home.json("vault", "create", location);
  const { token } = await home.json("vault", "rotate", location, newLocation);
  expect([token === first.token, await home.json("vault", "token", newLocation)]).toEqual([false, { token }]);
  for (const args of [
    ["vault", token],
    [token],
    ["vault", "list", token],
    ["vault", "join", newLocation, "extra", token],
  ]) {
    const { code, stdout, stderr } = await other.run(args);
    expect([code, stdout + stderr]).toEqual([2, expect.not.stringContaining(token.slice(5, 15))]);
  }
  await other.json("vault", "join", newLocation, token);
  expect((await other.run(["vault", "list"])).stdout).toContain("synced");
  await other.json("vault", "remove", newLocation);
  expect(await other.json("vault", "list")).toEqual({ results: [] });
});
