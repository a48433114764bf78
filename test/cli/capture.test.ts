import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hang } from "../support/embedder.js";
import { finding, testExtractor } from "../support/extractor.js";
import { hookedProject } from "../support/hooks.js";
import { tempDir, testHome } from "../support/processes.js";

const MESSAGES = [
  { role: "user", content: "I moved to Oslo." },
  { role: "assistant", content: "Congratulations." },
];
const input = JSON.stringify(MESSAGES);

test("it reads a file as Windows saves it, or a bare list from standard input, and refuses anything else", async () => {
  const [home, file] = [testHome(), join(tempDir(), "chat.json")];
  writeFileSync(file, `\uFEFF${JSON.stringify({ messages: MESSAGES }, null, 2).replaceAll("\n", "\r\n")}`);
  expect((await home.run(["capture", file])).stdout).toBe("Captured 1 turn.\n");
  expect((await home.run(["capture", "-"], { input })).stdout).toBe("Already captured 1 turn.\n");
  expect((await home.run(["capture", "-"], { input: "user: hi" })).stderr).toMatch(/invalid_input.*not JSON/);
  expect((await home.run(["capture", `${file}.gone`])).stderr).toMatch(/not_found/);
});

test("a command and a hook return before the model answers, and a background process stores the facts", async () => {
  const { home, hook } = hookedProject();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const model = await testExtractor(() => released.then(() => finding("Ann lives in Oslo.")));
  await home.json("config", "set", "extractor.url", model.url);
  const identity = ["--agent", "app", "--workspace", "ops", "--session", "s", "--subject", "ann"];
  expect(await home.run(["capture", "-", ...identity], { input })).toMatchObject({ code: 0 });
  release();
  const totalIn = async (workspace) => (await home.json("list", "--workspace", workspace)).total;
  await expect.poll(() => totalIn("ops")).toBe(1);
  await hook("prompt", { prompt: "Where does Ann live?" });
  await hook("stop", { last_assistant_message: "In Oslo." });
  await expect.poll(() => totalIn("personal")).toBe(1);
  expect(model.requests).toHaveLength(2);
});

test("an episode whose process is killed in mid-request is extracted by the next", async () => {
  const [home, model] = [testHome(), await testExtractor(hang)];
  await home.json("config", "set", "sync.background", "false");
  await home.json("config", "set", "extractor.url", model.url);
  await home.run(["capture", "-"], { input });
  const running = home.start(["extractor", "run"]);
  await expect.poll(() => model.requests.length).toBe(1);
  await running.stop("SIGKILL");
  model.answer = () => finding("Ann lives in Oslo.");
  expect((await home.run(["extractor", "run"])).stdout).toBe("Stored 1 fact.\n");
  expect((await home.run(["status"])).stdout).toContain("Extractor: 0 pending, 0 failed.");
});
