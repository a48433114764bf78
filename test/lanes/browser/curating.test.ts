// The upkeep that people open the page for.
import { expect, test } from "vitest";
import { as, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";
import { PLAN, startFleet } from "./fleet.js";
import { click, sees, show, signIn } from "./pages.js";

async function alone(...flags: string[]) {
  const home = testHome({ FLEETMEM_AGENT: undefined });
  await home.serve();
  const node = testNode({ home: home.dir, worker: false });
  const { page } = await signIn(home, ...flags);
  const type = (name: string, text: string) =>
    page.getByLabel(name, { exact: true }).and(page.locator(":not([type=search])")).fill(text);
  const search = async (name: string, text: string) => {
    await page.getByRole("searchbox", { name }).fill(text);
    await page.keyboard.press("Enter");
  };
  return { page, type, search, agent: as(node), as: (caller) => as(node, caller) };
}

const notes = (count: number, start: string) =>
  Array.from({ length: count }, (_, n) => ({ text: `${start} number ${n}`, subject: "Staging", tags: ["Old"] }));

test("a memory is added, and its subject, tags, pin and expiry are edited", async () => {
  const { page, type, agent } = await alone();
  await show(page, "memories");
  await click(page, "Add a memory");
  await type("Text", "Too many");
  await type("Workspace", "ops");
  await type("Subject", "staging");
  await type("Tags, with commas", `net, ${"y".repeat(200)}`);
  await click(page, "Add");
  await sees(page, /“Tags, with commas” is over 128 characters/);
  await type("Text", `The key is ghp_${"a1B2".repeat(9)}`);
  await type("Tags, with commas", "net");
  await type("Expires", "2099-01-02T03:04");
  await click(page, "Add");
  await sees(page, "Say where the credential is kept");
  await type("Text", "Deploys need the VPN.");
  await click(page, "Add");
  await page.getByRole("link", { name: "Deploys need the VPN." }).click();
  const [{ id, ...added }] = (await agent.list({})).results;
  expect(added).toMatchObject({ agent: "operator", tags: ["net"], expiresAt: expect.stringMatching(/^2099-01-0/) });

  await click(page, "Revise");
  await type("Subject", "production");
  await type("Tags, with commas", "");
  await type("Expires", "");
  await page.getByLabel("Pinned to the brief").check();
  await page.reload();
  await click(page, "Save");
  await sees(page, "Revised the memory");
  expect(await agent.get({ id })).toMatchObject({ subject: "production", tags: [], pinned: true, expiresAt: null });
});

test("a search pages and counts, filters take any letter case, and all that match are changed and changed back", async () => {
  const { page, type, search, agent, as } = await alone();
  await agent.import({ records: [...notes(620, "Widget"), ...notes(5, "Gadget")] });
  await show(page, "memories");
  await page.getByRole("searchbox", { name: "Subject" }).fill("sTAGING");
  await page.getByRole("searchbox", { name: "Tag" }).fill("old");
  await search("Search memories", "widget");
  await sees(page, "620 matches");
  const first = await page.locator(".items a.text").allTextContents();
  await page.getByRole("link", { name: "More →" }).click();
  await page.getByRole("link", { name: "← Best" }).waitFor();
  expect(new Set([...first, ...(await page.locator(".items a.text").allTextContents())]).size).toBe(50);

  const state = async () =>
    (await agent.list({ limit: 1000 })).results
      .map(({ text, subject, tags, agent, session }) => [text, subject, tags, agent, session])
      .sort();
  const before = await state();
  const cases = [
    ["Add a tag", "Tag to add", "seen", () => agent.list({ tag: ["seen"] }), 620],
    ["Move to a subject", "New subject", "parts", () => agent.list({ about: "parts" }), 620],
    ["Move to a workspace", "New workspace", "attic", () => as({ workspace: "attic" }).list({ by: "builder" }), 620],
    ["Forget", "", "", () => agent.list({}), 5],
  ];
  for (const [label, asks, to, list, total] of cases) {
    await click(page, "Select all 620");
    await page.getByLabel("Action").selectOption({ label });
    if (asks) await type(asks, to);
    await click(page, asks ? "Apply" : "Forget them");
    await sees(page, /ed 620 memories\.|Forgot 620 memories\./);
    expect((await list()).total, label).toBe(total);
    await click(page, "Undo");
    await sees(page, "Undone.");
    expect(await state(), label).toEqual(before);
  }
  expect((await as({ workspace: "attic" }).list({})).total).toBe(0);
});

test("what was forgotten is found and restored, with its author", async () => {
  const { page, search, agent } = await alone();
  for (const text of ["The canary is yellow.", "The cache is cold."])
    await agent.forget({ id: (await agent.remember({ text })).id });
  await show(page, "forgotten");
  await search("Search what was forgotten", "CANA");
  await page.getByText("The cache is cold.").waitFor({ state: "detached" });
  await page.getByLabel("Select: The canary").check();
  await click(page, "Restore them");
  await sees(page, "Nothing matches");
  await show(page, "memories");
  await sees(page, "by builder, last changed by operator");
});

test("documents are made, edited for their owner, deleted and brought back, and a long history has diffs", async () => {
  const { page, type, agent } = await alone();
  const long = `${"A line that stays.\n".repeat(400)}Count: `;
  let { version: base } = await agent.stateWrite({ path: PLAN, text: `${long}0` });
  for (let n = 1; n < 30; n++) ({ version: base } = await agent.stateWrite({ path: PLAN, text: `${long}${n}`, base }));
  await show(page, "state");
  await click(page, "History");
  await sees(page, "History: 30 versions");
  expect(await page.locator(".diff ins").first().innerText()).toBe("Count: 29");
  await click(page, "10 earlier versions");
  await page.getByRole("button", { name: "Show the whole text" }).last().click();
  expect(await page.locator(".timeline > li").last().innerText()).toContain("Count: 0");

  await click(page, "New document");
  await type("Text, in Markdown", "# Rota");
  await type("Path", PLAN);
  await click(page, "Create");
  await sees(page, "A document has that path already");
  await type("Path", "rota.md");
  await type("Owner", "builder");
  await click(page, "Create");
  await page.getByRole("heading", { name: "rota.md" }).waitFor();
  await click(page, "Edit");
  await type("Text, in Markdown", "# Rota\n\nMonday: lead");
  await click(page, "Save");
  await sees(page, "Saved rota.md");
  await page.locator(".markdown").getByText("Monday").waitFor();
  await click(page, "Delete");
  await sees(page, "No such document");
  await click(page, "Undo");
  await sees(page, "Undone.");
  expect((await agent.stateRead({ paths: ["rota.md"] })).documents).toMatchObject([
    { owner: "builder", text: "# Rota\n\nMonday: lead" },
  ]);
});

test("the review queue is settled from the keyboard, and a fact shows its chain", async () => {
  const { page, agent, as } = await alone();
  const pair = async (earlier, later, subject) => [
    (await agent.remember({ text: earlier, subject, at: "2026-01-01" })).id,
    (await as({ session: "later" }).remember({ text: later, subject, at: "2026-02-01" })).id,
  ];
  const same = (text) => pair(text, text, text.split(" ")[1]);
  const pairs = [
    await same("The canary gets five percent."),
    await same("The cache lasts an hour."),
    await same("The queue lives in Redis."),
  ];
  await agent.import({ records: Array.from({ length: 60 }, (_, n) => ({ text: `Word${n}x`, subject: `s${n}` })) });
  const replaced = () => Promise.all(pairs.flat().map(async (id) => (await agent.get({ id })).replacedBy !== null));
  const press = async (key, then) => {
    await page.getByRole("button", { name: "Keep both", disabled: false }).waitFor();
    await page.keyboard.press(key);
    await sees(page, then);
  };
  await show(page, "review");
  await sees(page, /^1 of 3$/);
  await press("j", "2 of 3");
  await press("k", "1 of 3");
  await press("2", "1 of 2");
  expect(await replaced()).toEqual([false, false, false, false, true, false]);
  await press("u", "1 of 3");
  expect(await replaced()).not.toContain(true);
  await press("1", "1 of 2");
  await press("b", "1 of 1");
  await press("2", "Nothing to review");
  expect(await replaced()).toEqual([true, false, false, false, false, true]);
  await page.reload();
  await sees(page, "Nothing to review");

  await agent.remember({ text: "The canary is gone.", subject: "canary", replaces: [pairs[0][1]] });
  await show(page, `memories?id=${pairs[0][0]}`);
  const links = page.getByRole("list", { name: "Chain of replacements" }).getByRole("listitem");
  await expect
    .poll(() => links.allInnerTexts())
    .toMatchObject(
      [/^current.*is gone/s, /^replaced/, /^replaced.*this one/s].map((words) => expect.stringMatching(words)),
    );
});

test("owed replies are cleared wherever they stand, and the badge counts every loop", async () => {
  const { page, agent, as } = await alone();
  await agent.workspaceSet({ name: "ops", governor: "builder", deciders: ["builder"] });
  await agent.remember({ text: "PENDING REPLY to the vendor" });
  await agent.stateWrite({ path: PLAN, text: "# Plan\r\n- PENDING REPLY to legal\r\n- TODO: respond to finance\r\n" });
  await agent.decide({
    decision: "Use Redis.",
    rationale: "Cheap.\nPENDING RESPONSE from ops",
    alternatives: ["Kafka", "NEED to respond to Kim"],
  });
  await as({ agent: "pm" }).statePropose({ path: PLAN, text: "Other" });
  await show(page, "loops");
  for (let left = 6; left > 1; left--) {
    await page.locator("nav .count").getByText(String(left)).waitFor();
    await expect.poll(() => page.getByRole("button", { name: "Clear" }).count()).toBe(left - 1);
    await page.getByRole("button", { name: "Clear" }).first().click();
  }
  await page.locator("nav .count").getByText("1").waitFor();
  const { documents } = await agent.stateRead({ paths: [PLAN] });
  expect(documents[0].text).toBe("# Plan\r\n- ~~PENDING REPLY~~ to legal\r\n- ~~TODO: respond~~ to finance\r\n");
  expect((await agent.decisions({})).results.filter(({ supersededBy }) => !supersededBy)).toMatchObject([
    { decision: "Use Redis." },
  ]);
});

test("tasks, messages, sessions, private workspaces and vaults are shown", async () => {
  const { page, type, agent, as } = await alone();
  await agent.workspacePersonal({});
  await agent.episodeAdd({ asked: "Why is the deploy slow?", answered: "The canary waits ten minutes." });
  await agent.taskClaim({ id: (await agent.taskAdd({ title: "Rotate the keys" })).id });
  await as({ agent: "lead" }).send({ text: "Is it done?", to: ["builder"], needsReply: true });
  await as({ workspace: "personal" }).vaultCreate({ location: `${testHome().dir}/drive` });

  await show(page, "tasks?w=ops");
  await page
    .getByRole("region", { name: "Claimed" })
    .getByText(/held by builder on .*lease ends/)
    .waitFor();
  await click(page, "Add a task");
  await type("Title", "Write the notes");
  await click(page, "Add");
  await page.getByRole("region", { name: "Open" }).getByText("Write the notes").waitFor();
  await show(page, "messages?w=ops");
  await sees(page, "waits for a reply");
  await click(page, "Send a message");
  await type("Message", "Freeze at noon.");
  await click(page, "Send");
  await sees(page, "operator to all");
  await show(page, "sessions?w=ops");
  await sees(page, "private, in your vault");
  await page.getByRole("link", { name: "1 turn" }).click();
  await page.getByRole("link", { name: "The canary waits" }).waitFor();
  await show(page, "fleet");
  await page.getByRole("row", { name: "drive" }).getByText("Caught up").waitFor();
});

test("the audit trail finds joins, revocations, ids, actions and parts of names, and events show when they happened", async () => {
  const { hub, laptop, runner } = await startFleet();
  await laptop.served.stop();
  const { id } = await laptop.as("night-builder", { local: true }).remember({ text: "Late." });
  await hub.as("pm").forget({ id: (await hub.as("pm").remember({ text: "Gone." })).id });
  await runner.served.stop();
  await hub.as("pm").revoke({ node: "ci-runner" });
  await laptop.as("pm").sync({});
  const { page } = await signIn(hub.home);
  const { entries } = await hub.as("pm").audit({ id });
  await sees(page, "night-builder");
  expect(await page.locator(".events li", { hasText: "night-builder" }).locator("time").getAttribute("datetime")).toBe(
    entries[0].at,
  );
  expect(await page.locator(".events time").first().innerText()).toMatch(/\d:\d\d.*\((just now|.* ago)\)/s);
  for (const [filter, rows] of [
    ["search=JOIN+lap", [/granted a join to laptop/]],
    ["kind=revocation", [/revoked node ci-runner/]],
    ["search=revoked", [/ci-runner/]],
    [`search=${id.slice(0, 8)}`, [/night-builder/]],
    ["search=Night", [/wrote memory/]],
    ["action=forget", [/forgot memory/]],
  ]) {
    await show(page, `audit?${filter}`);
    expect(await page.locator("tbody tr").allInnerTexts(), filter).toEqual(
      rows.map((words) => expect.stringMatching(words)),
    );
  }
});

test("a read-only session is offered no change", async () => {
  const { page, agent } = await alone("--read-only");
  await agent.remember({ text: "PENDING REPLY to the vendor" });
  await agent.stateWrite({ path: PLAN, text: "Plan" });
  await agent.taskAdd({ title: "Rotate the keys" });
  for (const [view, text] of [
    ["memories", "vendor"],
    ["state", PLAN],
    ["tasks", "Rotate"],
    ["loops", "vendor"],
  ]) {
    await show(page, view);
    await sees(page, text);
    expect(await page.locator("main button").allInnerTexts(), view).toEqual(
      { memories: ["Search"], state: ["History"] }[view] ?? [],
    );
  }
});
