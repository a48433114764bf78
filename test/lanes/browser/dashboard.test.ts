import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { testHome } from "../../support/processes.js";
import { diverge, fill, PLAN, plan, startFleet } from "./fleet.js";
import { click, inspect, newPage, sees, show, signIn } from "./pages.js";

const VIEWS = [
  "fleet",
  "memories",
  "review",
  "forgotten",
  "sessions",
  "state",
  "decisions",
  "tasks",
  "messages",
  "loops",
  "audit",
];

test("a hub and two edges, watched and corrected from the page", { timeout: 300_000 }, async () => {
  const fleet = await startFleet();
  const { hub, laptop, runner } = fleet;
  const { page } = await signIn(hub.home, "--agent", "on-call");
  let loads = 0;
  page.on("load", () => loads++);
  await sees(page, "The fleet is caught up");

  // A write on one edge appears without a reload, even in a workspace that did not exist.
  await show(page, "memories");
  await sees(page, "No workspace yet");
  await fill(fleet);
  await sees(page, "Deploys to staging need the VPN.");
  await laptop.as("builder").remember({ text: "The canary gets five percent of traffic." });
  await sees(page, "The canary gets five percent of traffic.");

  // A stopped edge shows as behind, with the command that mends it.
  const { id } = await diverge(fleet);
  await hub.as("builder").stateAppend({ path: PLAN, text: "Build 4.2.0 is green." });
  await show(page, "fleet");
  await sees(page, "The fleet is not caught up");
  expect(await page.locator(".problems").innerText()).toMatch(
    /^ci-runner is behind.*Run on ci-runner\s+fleetmem sync/s,
  );
  expect(await page.getByRole("row", { name: "laptop" }).innerText()).toContain("Caught up");
  await page.getByText(/[1-9] frames? at the last sample/).waitFor();
  await inspect(page, "full", [...VIEWS, `memories?q=staging+deploy&id=${id}`, "state?path=active/risks.md"]);
  await show(page, "memories");
  await click(page, "Add a memory");
  await page.getByLabel("Select this page").check();
  await inspect(page, "forms", ["memories"]);

  // A conflict is resolved by clicking. The edge gets the chosen side, and the line that was appended meanwhile.
  await show(page, "loops");
  await page.getByRole("link", { name: PLAN }).click();
  await sees(page, "Thursday");
  const side = (await page.locator(".diff del", { hasText: "Thursday" }).count()) > 0 ? 0 : 1;
  await page.getByRole("button", { name: "Keep this version" }).nth(side).click();
  await sees(page, "Resolved the conflict");
  expect((await laptop.as("pm").stateRead({ paths: [PLAN] })).documents).toMatchObject([
    { text: `${plan("Thursday")}Build 4.2.0 is green.`, conflicts: [], owner: "pm" },
  ]);

  await page.getByRole("link", { name: "active/risks.md" }).click();
  await click(page, "Accept");
  await page.locator(".markdown").getByText("never been rehearsed").waitFor();

  // By keyboard: search, open the memory, and settle its conflict with a revision.
  await show(page, "memories");
  await page.getByRole("searchbox", { name: "Search memories" }).fill("postgres");
  await page.keyboard.press("Enter");
  await sees(page, /Score .* matched/);
  await page.getByRole("link", { name: "The staging database" }).press("Enter");
  await page.getByRole("button", { name: "Revise" }).press("Enter");
  await page.getByRole("textbox", { name: "New text" }).fill("The staging database is Postgres 18.");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Postgres 18" }).waitFor();
  expect(await hub.as("pm").get({ id })).toMatchObject({ updatedBy: "on-call", conflicts: [] });
  await click(page, "Forget");
  await sees(page, "Nothing matches");
  await click(page, "Restore");
  await page.getByRole("link", { name: "Postgres 18" }).waitFor();

  await show(page, "audit");
  expect(await page.getByRole("row", { name: PLAN }).first().innerText()).toMatch(/lead.*dashboard:on-call/s);
  await click(page, "Verify now");
  await sees(page, /\d+ frames verified/);

  await runner.home.serve();
  await show(page, "fleet");
  await sees(page, "The fleet is caught up");

  // Without its hub the page stops vouching, and an edge's own page names the broken link.
  await hub.served.stop();
  await sees(page, "The fleet's state is unknown");
  const edge = (await signIn(laptop.home)).page;
  await sees(edge, "This node is not caught up");
  await sees(edge, "The link to hub is unreachable");
  await sees(edge, "fleetmem serve --resume");
  await inspect(edge, "edge", ["fleet"]);

  // What the edge read meanwhile changed under it, and the operator closes the obligation.
  await laptop.as("pm").policySet({ policy: "fallback", tolerance: "1h" });
  await laptop.as("pm").stateRead({ paths: [PLAN], purpose: "Announce the release date" });
  await hub.as("builder").stateAppend({ path: PLAN, text: "Build 4.2.1 is red." });
  await hub.home.serve("--listen", hub.served.listen, "--api", hub.served.api);
  await show(edge, "loops");
  await click(edge, "Reconcile");
  await inspect(edge, "stale", ["loops"]);
  await edge.getByRole("textbox").fill("Held the announcement.");
  await click(edge, "Close it");
  await sees(edge, "Closed the obligation");
  await sees(page, "The fleet is caught up");
  expect(loads).toBe(0);
});

test("a link works once, empty views help, and signing out ends the session", async () => {
  const home = testHome();
  await home.serve();
  const { page, url } = await signIn(home);
  expect(page.url()).not.toContain("sign-in");
  await sees(page, "This node stands alone");
  await inspect(page, "new", ["fleet", "memories", "audit"]);
  await home.json("forget", (await home.json("remember", "Gone at once.")).id, "--purge");
  await page.getByRole("link", { name: "Memories" }).click();
  await sees(page, "No memories yet");
  await inspect(page, "empty", VIEWS.slice(1, -1));

  // The command that an empty view offers is one that works.
  for (const [view, result] of [
    ["memories", "need the VPN"],
    ["state", "Governed by"],
    ["decisions", "in force"],
    ["tasks", "ready"],
    ["messages", "me to all"],
  ]) {
    await show(page, view);
    const words = (await page.locator(".command code").innerText()).match(/"[^"]*"|\S+/g) ?? [];
    await home.json(...words.slice(1).map((word) => word.replaceAll('"', "")));
    await page.locator(".command").waitFor({ state: "detached" });
    await sees(page, result);
  }

  const second = await newPage();
  await second.goto(url);
  await sees(second, "was used already");
  await click(page, "Sign out");
  await sees(page, "Sign in to fleetmem");
  await inspect(page, "door", ["fleet"]);
  expect((await home.json("token", "list")).results).toEqual([]);
});

test("hostile text stays text, and another site cannot make the page act", async () => {
  const asked: string[] = [];
  const elsewhere = createServer((request, response) => {
    asked.push(String(request.url));
    response.setHeader("content-type", "text/html").end('<link rel="icon" href="data:,">');
  }).listen(0, "127.0.0.1");
  await once(elsewhere, "listening");
  onTestFinished(() => void elsewhere.close().closeAllConnections());
  const site = `http://127.0.0.1:${elsewhere.address().port}`;
  const name = "<img src=x onerror=window.ran=1>";
  const text = [
    `PENDING REPLY ${name} <script>window.ran=1</script> <iframe src="${site}/frame"></iframe>`,
    `![pixel](${site}/pixel) [click](javascript:window.ran=1) [away](${site}/away) <style>*{display:none}</style>`,
    `\u001b[2J\u001b]0;title\u0007 \u202eexe.txt ${"x".repeat(600)} ${"**a ".repeat(2000)}${"a** ".repeat(2000)}`,
  ].join("\n\n");

  const home = testHome({
    FLEETMEM_AGENT: name,
    FLEETMEM_WORKSPACE: name,
    FLEETMEM_SESSION: name,
    FLEETMEM_SUBJECT: name,
  });
  const { api } = await home.serve();
  const { id } = await home.json("remember", text, "--tag", name);
  await home.json("state", "write", `${name}.md`, text);
  await home.json("state", "propose", `${name}.md`, `${text}\n${name}`, "--agent", "other", "--reason", name);
  await home.json("decide", name, "--rationale", text);
  await home.json("remember", text, "--session", "again");
  await home.json("forget", (await home.json("remember", `${text} Gone.`)).id);
  await home.json("task", "add", name, "--detail", text.slice(0, 2000), "--tag", name);
  await home.json("send", text);
  await home.run(["capture", "-"], { input: JSON.stringify([{ role: "user", content: text }]) });
  const { page } = await signIn(home);
  await page.setViewportSize({ width: 375, height: 800 });
  for (const route of [...VIEWS, `memories?id=${id}&q=${encodeURIComponent(name)}`]) {
    await show(page, route);
    const shown = await page.locator("main").innerText();
    expect(shown, route).toContain(name);
    for (const char of ["\u001b", "\u0007", "\u202e"]) expect(shown, route).not.toContain(char);
    expect(await page.locator('main :is(img, script, iframe, style, a[href]:not([href^="#/"]))').count(), route).toBe(
      0,
    );
    expect(await page.evaluate(() => document.documentElement.scrollWidth), route).toBeLessThanOrEqual(375);
  }
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
  expect(asked).toEqual([]);

  // The same browser, still signed in, now on another site.
  page.removeAllListeners("console");
  await page.goto(site);
  const answered = page.waitForResponse(`${api}/v1/calls/forget`);
  const body = JSON.stringify({ input: { id }, caller: { workspace: name, session: "s" } });
  await page.evaluate(
    async ([api, body]) => {
      await fetch(`${api}/v1/calls/forget`, { method: "POST", mode: "no-cors", credentials: "include", body });
      const frame = Object.assign(document.createElement("iframe"), { src: api });
      await new Promise((loaded) => document.body.appendChild(frame).addEventListener("load", loaded));
    },
    [api, body],
  );
  expect((await answered).status()).toBe(401);
  expect(page.frames().map((frame) => frame.url())).not.toContain(`${api}/`);
  expect(await home.json("get", id)).toMatchObject({ id });
});

test("the page's script is under 150 KB compressed", () => {
  expect(gzipSync(readFileSync("dist/dashboard/page.js")).length).toBeLessThan(150_000);
});
