// Each view's first load in Chromium, on a small node and a large one, taking turns so that both meet the same load.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Command } from "commander";
import type { Browser, BrowserContextOptions } from "playwright-core";
import { CliHome } from "../scripts/fleet/home.js";
import { LIMITS } from "../src/limits.js";
import { openNode } from "../src/node.js";
import { launchChromium } from "../test/lanes/browser/browsers.js";
import { Corpus } from "./recall/corpus.js";
import { percentile } from "./recall/scores.js";

const options = new Command("bench/dashboard.ts")
  .option("--small <count>", "memories on the small node", "1000")
  .option("--large <count>", "memories on the large node", "100000")
  .option("--batch <count>", "memories in each frame", String(LIMITS.importBatchRecords))
  .option("--rounds <count>", "timed loads of each view on each node", "7")
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts();

const TARGET = { ratio: 1.5, scriptBytes: 150_000 };
const IDENTITY = { agent: "builder", workspace: "ops", session: "bench", subject: "staging" };
/** Each view, with what is there only once it has its data. */
const VIEWS = {
  fleet: ".events li",
  memories: ".items li",
  "memories?q=staging+database": ".why",
  review: ".diff, .empty",
  forgotten: ".items li",
  sessions: ".timeline li",
  state: ".markdown",
  decisions: ".timeline li",
  tasks: ".board li",
  messages: ".items li",
  loops: ".items li",
  audit: ".rows td",
};

interface Site {
  api: string;
  storageState: BrowserContextOptions["storageState"];
}

const dir = mkdtempSync(join(tmpdir(), "fleetmem-bench-"));
const cleanUps: (() => Promise<unknown>)[] = [];

/** A hub whose edge left a conflict and then fell behind by everything, which is the costly case for each view. */
async function makeSite(browser: Browser, memories: number): Promise<Site> {
  const home = new CliHome(mkdtempSync(join(dir, "hub-")), { HOME: dir }, (cleanUp) => cleanUps.push(cleanUp));
  const { api } = await home.serve();
  const hub = openNode({ home: home.dir, worker: false });
  const edge = openNode({ home: mkdtempSync(join(dir, "edge-")), worker: false });
  const { id } = await hub.call("remember", { text: "The staging database is Postgres 15." }, IDENTITY);
  await edge.call("join", { token: (await hub.call("invite", {}, {})).token, name: "edge" }, {});
  await hub.call("revise", { id, text: "The staging database is Postgres 16." }, IDENTITY);
  await edge.call("revise", { id, text: "The staging database is Postgres 17." }, { ...IDENTITY, local: true });
  await edge.call("sync", {}, {});
  await edge.close();
  await hub.call("workspacePersonal", {}, {});
  for (let number = 0; number < 30; number++) {
    await hub.call("decide", { decision: `Use queue ${number}`, rationale: "It is idle." }, IDENTITY);
    await hub.call("stateWrite", { path: `active/${number}.md`, text: "In progress." }, IDENTITY);
    await hub.call("taskAdd", { title: `Drain queue ${number}` }, IDENTITY);
    await hub.call("send", { text: `Queue ${number} is idle.` }, IDENTITY);
    await hub.call(
      "forget",
      await hub.call("remember", { text: `Wrong ${number}` }, IDENTITY).then(({ id }) => ({ id })),
      IDENTITY,
    );
    await hub.call("episodeAdd", { asked: `Is queue ${number} idle?` }, { ...IDENTITY, session: `run-${number}` });
  }
  const corpus = new Corpus();
  for (let count = 1; count < memories; count += Number(options.batch)) {
    const grown = corpus.grow(Math.min(Number(options.batch), memories - count));
    const records = grown.map(({ text, session, subject }, index) => ({
      text: (count + index) % 100 ? text : `${text}\nPENDING REPLY to thread ${count + index}`,
      session,
      subject,
    }));
    await hub.call("import", { records }, IDENTITY);
  }
  const held = (await hub.call("status", {}, {})).workspaces.find(({ name }) => name === IDENTITY.workspace);
  if (held?.memories !== memories || held.conflicts !== 1) throw new Error(`The hub has ${JSON.stringify(held)}.`);
  const page = await browser.newPage();
  await page.goto((await hub.call("dashboardLink", {}, {})).url);
  await hub.close();
  await page.locator(VIEWS.fleet).first().waitFor();
  const storageState = await page.context().storageState();
  await page.close();
  return { api, storageState };
}

/** From the start of navigation, with an empty cache, until the view has its data and nothing is loading. */
async function firstLoadMs(
  browser: Browser,
  { api, storageState }: Site,
  view: string,
  ready: string,
): Promise<number> {
  const page = await browser.newPage({ storageState });
  await page.addInitScript(`window.loaded = new Promise((resolve) => new MutationObserver(() => {
    if (document.querySelector("${ready}") && !document.querySelector("[aria-busy]")) resolve(performance.now());
  }).observe(document, { childList: true, subtree: true }))`);
  await page.goto(`${api}/#/${view}`);
  const ms = await (await page.waitForFunction("window.loaded")).jsonValue();
  await page.close();
  return Number(ms);
}

try {
  const browser = await launchChromium();
  cleanUps.push(() => browser.close());
  const sites = [await makeSite(browser, Number(options.small)), await makeSite(browser, Number(options.large))];
  const rows = [];
  for (const [view, ready] of Object.entries(VIEWS)) {
    const times = sites.map((): number[] => []);
    for (let round = 0; round < Number(options.rounds); round++) {
      for (const [index, site] of sites.entries()) times[index]?.push(await firstLoadMs(browser, site, view, ready));
    }
    const [smallMs = 0, largeMs = 0] = times.map((all) => Math.round(percentile(all, 0.5)));
    const ratio = Number((largeMs / smallMs).toFixed(2));
    rows.push({ view, smallMs, largeMs, ratio, met: ratio <= TARGET.ratio });
  }
  const scriptBytes = gzipSync(readFileSync(new URL("../dist/dashboard/page.js", import.meta.url))).length;
  if (options.json) console.log(JSON.stringify({ rows, scriptBytes }));
  else {
    console.table(rows);
    console.log(`The script is ${scriptBytes} bytes compressed, and must be under ${TARGET.scriptBytes}.`);
  }
  process.exitCode = rows.every(({ met }) => met) && scriptBytes < TARGET.scriptBytes ? 0 : 1;
} finally {
  await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  rmSync(dir, { recursive: true, force: true });
}
