// Nothing that someone wrote, on the page or elsewhere, is lost by a click.
import { expect, test } from "vitest";
import { testHome } from "../../support/processes.js";
import { PLAN, startFleet } from "./fleet.js";
import { click, sees, show, signIn } from "./pages.js";

/** A hub's page, and an edge that syncs only when it is told to. */
async function apart() {
  const { hub, runner } = await startFleet();
  await runner.served.stop();
  const { page } = await signIn(hub.home);
  const keep = async (word) => {
    const side = (await page.locator(".diff del", { hasText: word }).count()) > 0 ? 0 : 1;
    await page.getByRole("button", { name: "Keep this version" }).nth(side).click();
    await sees(page, "Resolved the conflict");
  };
  return { hub, page, keep, away: (agent) => runner.as(agent, { local: true }), meet: () => runner.as("pm").sync({}) };
}

test("keeping a memory's version keeps its fields, and waits for a change to be read", async () => {
  const { hub, page, keep, away, meet } = await apart();
  const { id } = await hub.as("pm").remember({ text: "Unknown" });
  await meet();
  await away("pm").revise({ id, text: "Red", tags: ["alarm"], pin: true, expires: "9d" });
  await hub.as("pm").revise({ id, text: "Green", tags: ["calm"] });
  await meet();
  await show(page, `memories?id=${id}`);
  await sees(page, "Tags: alarm");
  await hub.as("pm").revise({ id, text: "Amber", base: (await hub.as("pm").get({ id })).version });
  await sees(page, "has changed since you opened it");
  expect(await page.getByRole("button", { name: "Keep this version", disabled: false }).count()).toBe(0);
  await click(page, "I have read it");
  await keep("Red");
  const kept = { text: "Red", tags: ["alarm"], pinned: true, expiresAt: expect.any(String), conflicts: [] };
  expect(await hub.as("pm").get({ id })).toMatchObject(kept);
});

test.each(["Handed", "Edited"])("keeping a document's version keeps its owner: %s", async (text) => {
  const { hub, page, keep, away, meet } = await apart();
  const { version: base } = await hub.as("pm").stateWrite({ path: PLAN, text: "First" });
  await meet();
  await away("pm").stateWrite({ path: PLAN, text: "Handed", owner: "lead", base });
  await hub.as("pm").stateWrite({ path: PLAN, text: "Edited", base });
  await meet();
  await show(page, "state");
  await sees(page, "Owner: lead");
  await keep(text);
  const { documents } = await hub.as("pm").stateRead({ paths: [PLAN] });
  expect(documents).toMatchObject([{ text, owner: text === "Handed" ? "lead" : "pm", conflicts: [] }]);
});

test.each(["left", "right"])("the command for a conflict in settings keeps its side: %s", async (side) => {
  const { hub, page, away, meet } = await apart();
  await hub.as("lead").workspaceSet({ name: "ops", governor: "lead" });
  await meet();
  await away("lead").workspaceSet({ name: "ops", governor: "left", deciders: ["pm"] });
  await hub.as("lead").workspaceSet({ name: "ops", governor: "right" });
  await meet();
  await show(page, "loops");
  const command = await page.locator(".command code", { hasText: `--governor ${side}` }).innerText();
  const { results } = await hub.home.json(
    ...command
      .split(" ")
      .slice(1)
      .map((word) => word.replaceAll("'", "")),
  );
  expect(results).toMatchObject([{ governor: side, deciders: side === "left" ? ["pm"] : [], conflicts: 0 }]);
});

test.each(["Accept", "Decline"])("a slow double click on %s settles one proposal", async (name) => {
  const home = testHome();
  await home.serve();
  await home.json("state", "write", PLAN, "First");
  for (const agent of ["one", "two"]) await home.json("state", "propose", PLAN, `By ${agent}`, "--agent", agent);
  const { page } = await signIn(home);
  await show(page, "state");
  const buttons = page.getByRole("button", { name, exact: true });
  await buttons.first().click();
  await buttons.nth(1).waitFor({ state: "detached" });
  const calls = [];
  page.on("request", (request) => /state(Accept|Decline)/.test(request.url()) && calls.push(request.url()));
  await buttons.hover({ force: true });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await show(page, "loops");
  expect([calls, (await home.json("state", "list")).proposals.length]).toEqual([[], 1]);
});

test("typed text outlasts navigation, a reload, a change and a forget", async () => {
  const home = testHome();
  await home.serve();
  const { id } = await home.json("remember", "First");
  const { page } = await signIn(home);
  const [route, box] = [`memories?id=${id}`, page.getByRole("textbox", { name: "New text" })];
  await show(page, route);
  await click(page, "Revise");
  await box.fill("Half a thought");
  await show(page, "fleet");
  await home.json("revise", id, "Second");
  await page.reload();
  await show(page, route);
  expect(await box.inputValue()).toBe("Half a thought");
  await sees(page, "has changed since you opened it");
  await home.json("forget", id);
  await sees(page, "it was not saved");
  await sees(page, "Half a thought");
});

test("a second sign-in ends the first, a used link says so, and a verification outlasts a reload", async () => {
  const home = testHome();
  await home.serve();
  const { page, url } = await signIn(home);
  const ended = page.waitForResponse((response) => response.request().method() === "DELETE");
  await page.goto((await home.json("dashboard")).url);
  await ended;
  await page.goto(url);
  await sees(page, "was used already");
  await show(page, "audit");
  await click(page, "Verify now");
  await sees(page, /frames? verified/);
  await page.reload();
  await sees(page, /frames? verified/);
  await click(page, "Sign out");
  await sees(page, "Sign in to fleetmem");
  expect((await home.json("token", "list")).results).toEqual([]);
});

test("a draft keeps only what was typed, and shows what saving it would undo", async () => {
  const home = testHome();
  await home.serve();
  const { id } = await home.json("remember", "Monday");
  const { page } = await signIn(home);
  const box = page.getByRole("textbox", { name: "New text" });
  await show(page, `memories?id=${id}`);
  await click(page, "Revise");
  await page.getByLabel("Tags, with commas").fill("release");
  await home.json("revise", id, "Thursday");
  await click(page, "I have read it");
  await page.getByRole("button", { name: "Save", disabled: false }).waitFor();
  await page.reload();
  await expect.poll(() => box.inputValue()).toBe("Thursday");
  await box.fill("Friday");
  await home.json("revise", id, "Sunday");
  await sees(page, "What saving would make it");
});

test("three alike are reviewed until one is left", async () => {
  const home = testHome();
  await home.serve();
  for (const session of ["a", "b", "c"]) await home.json("remember", "The cache lasts an hour.", "--session", session);
  const { page } = await signIn(home);
  await show(page, "review");
  for (const count of ["1 of 2", "1 of 1"]) {
    await sees(page, count);
    await page.getByRole("button", { name: "Keep the earlier" }).click();
  }
  await sees(page, "Nothing to review");
  expect((await home.json("list")).results.filter(({ replacedBy }) => !replacedBy)).toHaveLength(1);
});
