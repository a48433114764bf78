// Each page has a browser of its own, which lasts as long as its test.
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { TestHome } from "../../support/processes.js";
import { launchChromium, launchFirefox } from "./browsers.js";

export async function newPage() {
  const browser = await (process.env.TEST_BROWSER === "firefox" ? launchFirefox() : launchChromium());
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

const LOOKS = [
  { name: "light", colorScheme: "light", width: 1280 },
  { name: "dark", colorScheme: "dark", width: 1280 },
  { name: "phone", colorScheme: "light", width: 375 },
] as const;

/** Each route in each look: nothing failed, nothing spills sideways, and axe-core finds no fault. */
export async function inspect(page: Page, label: string, routes: string[]) {
  await page.evaluate(axe.source);
  for (const [index, route] of routes.entries()) {
    await show(page, route);
    for (const { name, colorScheme, width } of LOOKS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
      const where = `${label} ${route} ${name}`;
      expect
        .soft(
          violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          where,
        )
        .toEqual([]);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), where).toBeLessThanOrEqual(width);
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${label}-${name}-${index}.png`, fullPage: true });
    }
    expect.soft(await page.locator(".notice.bad").allTextContents(), route).toEqual([]);
  }
}
