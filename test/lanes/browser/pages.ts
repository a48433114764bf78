// Pages in one browser, which lasts as long as the test file that imports this.
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { TestHome } from "../../support/processes.js";
import { launchChromium } from "./chromium.js";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

export async function newPage() {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  return page;
}

export async function signIn(home: TestHome, ...flags: string[]) {
  const [page, { url }] = await Promise.all([newPage(), home.json("dashboard", ...flags)]);
  await page.goto(url);
  await page.getByRole("heading", { name: "Nodes" }).waitFor();
  return { page, url };
}

export const sees = (page: Page, text: string | RegExp) => page.locator("main").getByText(text).first().waitFor();
export const click = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

export async function show(page: Page, route: string) {
  await page.evaluate(async (hash) => {
    location.hash = hash;
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
  }, `#/${route}`);
  await page.waitForFunction(() => !document.querySelector("[aria-busy]"));
}
