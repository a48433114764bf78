// Each page has a browser of its own, which lasts as long as its test.
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { TestHome } from "../../support/processes.js";
import { launchChromium } from "./chromium.js";

export async function newPage() {
  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await browser.close();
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

export const sees = (page: Page, text: string | RegExp) =>
  page.locator("main").getByText(text).filter({ visible: true }).first().waitFor();
export const click = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

export async function show(page: Page, route: string) {
  await page.evaluate(async (hash) => {
    location.hash = hash;
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
  }, `#/${route}`);
  await page.waitForFunction(() => !document.querySelector("[aria-busy]"));
}
