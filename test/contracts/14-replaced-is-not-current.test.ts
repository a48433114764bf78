import { expect, test } from "vitest";
import { testHome } from "../support/processes.js";

// Contract 14: a fact that was replaced is never served as current, and is still there when asked for.
// The incident: the agent installs with npm a month after the team moved to pnpm.

test("once one agent replaces a fact, another machine's agent is not told it, unless it asks about the past", async () => {
  const hub = testHome();
  await hub.serve();
  const laptop = testHome();
  await laptop.join(hub, "laptop");
  const old = await hub.json("remember", "TODO: install packages with npm.", "--pin", "--at", "2026-01-10");

  const writer = await hub.mcp();
  const saved = await writer.call("remember", { text: "We moved from npm to pnpm.", subject: "tooling" });
  const [id, oldId] = [saved.data.id, old.id].map((whole) => whole.slice(0, 12));
  expect(saved.text).toContain(`call revise with id "${id}" and replaces`);
  expect(saved.text).toContain(`[${oldId}]`);
  await laptop.json("sync");
  const reader = await laptop.mcp();
  const ask = async (args) =>
    (await reader.call("recall", { query: "how do I install packages?", fresh: true, ...args })).text;
  expect(await ask({})).toMatch(
    new RegExp(`^\\[${id}\\].*\\n\\[${oldId}\\] staging \\(builder, 2026-01-10, pinned, may be outdated by ${id}\\)`),
  );

  await writer.data("revise", { id, replaces: [oldId] });
  expect(await ask({})).toContain("pnpm");
  expect(await ask({})).not.toContain(oldId);
  const brief = (await laptop.json("brief")).text;
  expect(brief).toContain("pnpm");
  expect(brief).not.toContain("install packages");

  const marked = `no longer true, replaced by ${id}`;
  expect(await ask({ past: true })).toContain(marked);
  expect((await ask({ query: "what did we install packages with before?" })).split("\n")[0]).toContain(marked);
  expect((await laptop.run(["list"])).stdout).toContain(`replaced by ${id}`);
  expect(await ask({ query: "who waters the plants by the npm sticker?" })).toMatch(/^Nothing matches/);
});

test("review's command settles its group", async () => {
  const home = testHome();
  await home.json("remember", "The nightly build starts at 02:00.", "--at", "2026-01-10");
  const { id } = await home.json("remember", "The nightly build starts at 04:30.");
  const [{ command }] = (await home.json("review")).groups;
  expect((await home.run(["review"])).stdout).toContain(command);
  await home.json(...command.split(" ").slice(1));
  expect((await home.json("review")).groups).toEqual([]);
  expect((await home.json("recall", "nightly")).results).toMatchObject([{ id }]);
  await home.json("revise", id, "--replace-nothing", "--new-subject", "builds");
  expect((await home.json("recall", "nightly")).results).toMatchObject([{ id, subject: "builds" }, { newer: id }]);
});
