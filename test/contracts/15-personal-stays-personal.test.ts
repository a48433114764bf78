import { join } from "node:path";
import { expect, test } from "vitest";
import { wordsIn } from "../support/disk.js";
import { hookedProject } from "../support/hooks.js";
import { tempDir, testHome } from "../support/processes.js";

// Contract 15: what is personal reaches only its owner's machines.
// The incident: a prompt or a private preference shows up in a teammate's brief.

const SECRET = "Zx81kq0wTr7vB2mN9pLs";
const PRIVATE = ["aardvark", "bassoon", "cardamom", "dirigible"];

test("with a hub and a teammate, neither holds a byte of an episode or a preference, and nobody the credential", async () => {
  const [hub, teammate] = [testHome(), testHome({ FLEETMEM_WORKSPACE: "shop" })];
  await hub.serve();
  const { home, hook, turn } = hookedProject();
  await Promise.all([home.join(hub, "laptop"), teammate.join(hub, "teammate")]);

  await turn(`Fix the aardvark report. Password: ${SECRET}`, `The bassoon is tuned, with ${SECRET}.`);
  await hook("prompt", { prompt: `curl -H 'Authorization: Bearer ${SECRET}'`, session_id: "unfinished" });
  const agent = await home.mcp("--personal", "personal");
  await agent.data("remember", { subject: "me", text: "Takes cardamom in coffee.", workspace: "shop" });
  const memories = [
    { subject: "travel", text: "The user prefers a dirigible." },
    { subject: "shop", text: "The till closes at six." },
  ];
  await agent.data("write_back", { memories });
  expect((await agent.call("brief")).text).toMatch(/aardvark.*About the User.*dirigible.*cardamom.*till closes/s);

  const file = join(tempDir(), "mine.jsonl");
  await home.json("export", file, "--workspace", "personal", "--since", "1d");
  await teammate.json("remember", "Shared under that name.", "--workspace", "personal");
  expect(await home.error("workspace", "set", "personal", "--no-local")).toMatchObject({ code: "forbidden" });
  expect(await home.error("workspace", "merge", "personal", "shop")).toMatchObject({ code: "invalid_input" });
  expect(await teammate.error("import", file)).toMatchObject({ code: "forbidden" });
  for (const node of [home, teammate, home]) await node.json("sync");

  expect((await teammate.json("brief")).text).toContain("The till closes at six.");
  for (const { dir } of [hub, teammate]) expect(wordsIn(dir, [...PRIVATE, SECRET, "till"])).toEqual(["till"]);
  expect(wordsIn(home.dir, [...PRIVATE, SECRET])).toEqual(PRIVATE);

  await agent.close();
  await home.json("forget", "--in-session", "window-1", "--purge");
  expect(wordsIn(home.dir, PRIVATE)).toEqual(["cardamom", "dirigible"]);
});
