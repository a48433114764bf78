import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { RELEASES } from "./builds.js";
import { homeOf, upgraded } from "./homes.js";

const PAGE = `# Services

## Billing

### Network

- Port 8081
- Health is at /up

## Git

Never do these:

- Force-push to main
- Commit a build
`;

describe.each(RELEASES)("notes that $name imported", (release) => {
  test("are not imported twice, and a sync mends them and leaves what was revised or forgotten", async () => {
    const old = homeOf(release);
    const notes = `${old.dir}-notes`;
    mkdirSync(notes);
    writeFileSync(join(notes, "services.md"), PAGE);
    await old.json("import", notes);
    const stored = (await old.json("list")).results;
    const idOf = (words) => stored.find(({ text }) => text.includes(words)).id;
    await old.json("revise", idOf("Health"), "Billing's health is at /healthz.");
    await old.json("forget", idOf("Commit a build"));

    const home = upgraded(old);
    expect(await home.json("import", notes)).toMatchObject({ imported: 0, retired: 0 });
    expect(await home.json("import", notes, "--sync")).toMatchObject({ imported: 0, stale: 0 });
    expect((await home.json("list")).results.map(({ text }) => text).sort()).toEqual([
      "Billing's health is at /healthz.",
      "Services > Billing > Network: Port 8081",
      "Services > Git: Never do these: Force-push to main",
    ]);
  });
});
