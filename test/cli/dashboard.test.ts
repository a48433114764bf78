import { expect, test } from "vitest";
import { testHome } from "../support/processes.js";

test("`dashboard` prints a link to the page that `serve` has, and says when nothing serves", async () => {
  const home = testHome();
  const served = await home.serve();
  const { stdout, stderr } = await home.run(["dashboard", "--agent", "on-call"]);
  expect(stderr).toContain("signs in as on-call");
  expect(stdout).toMatch(new RegExp(`^${served.api}/#sign-in=[\\w-]+\n$`));

  const page = await fetch(stdout);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  const files = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => new URL(path, page.url));
  expect(files.map(({ origin }) => origin)).toEqual([served.api, served.api, served.api]);
  for (const file of files) {
    const first = await fetch(file);
    expect([first.status, first.headers.get("content-encoding")]).toEqual([200, "gzip"]);
    expect(await first.text()).not.toBe("");
    expect((await fetch(file, { headers: { "if-none-match": first.headers.get("etag") } })).status).toBe(304);
  }

  await served.stop();
  expect(await home.error("dashboard")).toMatchObject({ code: "peer_unreachable" });
});
