import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testHome } from "../support/processes.js";

test("oversized, deeply nested and malformed input each get their own error, and store nothing", async () => {
  const home = testHome();
  const nested = `${'{"a":'.repeat(200_000)}1${"}".repeat(200_000)}`;
  const cases: [string[], string | Buffer, string, RegExp][] = [
    [["-"], "x".repeat(65 * 1024), "too_large", /"text" is over/],
    [["-"], Buffer.alloc(20 * 1024 * 1024, "x"), "too_large", /Standard input is over/],
    [["fact", "--meta", "-"], nested, "too_large", /nested/],
    [["fact", "--meta", "{oops"], "", "invalid_input", /JSON object/],
    [["-"], Buffer.from([0x63, 0x61, 0x66, 0xe9]), "invalid_input", /not UTF-8/],
    [["-"], " \n", "invalid_input", /empty/],
    [["fact", "--expires", "soon"], "", "invalid_input", /duration/],
  ];
  const refusals = cases.map(async ([words, input, code, message]) => {
    const ran = await home.run(["remember", ...words, "--json"], { input });
    expect({ exit: ran.code, ...ran.json.error }).toMatchObject({
      exit: 2,
      code,
      message: expect.stringMatching(message),
    });
  });
  await Promise.all(refusals);
  expect((await home.json("list")).total).toBe(0);
});

test("a used, an expired and a garbled invite each say so; an impostor gets nothing", async () => {
  const [hub, edge, late, impostor] = [testHome(), testHome(), testHome(), testHome()];
  const served = await hub.serve();
  const expired = (await hub.json("invite", "--expires", "0s")).token;
  const token = (await hub.run(["invite"])).stdout.trim();
  await edge.json("join", token);
  const refusals = await Promise.all([token, expired, token.slice(0, 40)].map((typed) => late.error("join", typed)));
  expect(refusals).toMatchObject([
    { code: "unauthenticated", exit: 4, message: expect.stringMatching(/used/) },
    { code: "unauthenticated", exit: 4, message: expect.stringMatching(/expired/) },
    { code: "invalid_input", exit: 2 },
  ]);

  await served.stop();
  await impostor.serve("--listen", served.listen);
  await edge.json("remember", "For the hub only.");
  expect(await edge.error("sync")).toMatchObject({ code: "peer_identity_mismatch", exit: 4 });
  expect(await impostor.json("status")).toMatchObject({ workspaces: [], edges: [] });
  expect(await edge.json("status")).toMatchObject({ pending: 1, links: [{ state: "refused" }] });
});

test("a disk with no room refuses the write by name, and keeps all that was acknowledged", async () => {
  const home = testHome();
  const { id } = await home.json("remember", "Written while there was room.");
  // No file may grow past 40 KiB: enough for SQLite to open the database, and too little for this write.
  const through = ["sh", "-c", 'ulimit -f 80; exec "$@"', "sh"];
  const refused = await home.run(["remember", "-", "--json"], { input: "long ".repeat(12_000), through });
  expect({ exit: refused.code, ...refused.json.error }).toMatchObject({
    exit: 1,
    code: "storage_failed",
    hint: expect.stringMatching(/space/),
  });
  expect((await home.json("list")).results).toMatchObject([{ id }]);
  expect(await home.json("remember", "Written once there is room again.")).toMatchObject({ created: true });
});

test("a read-only home refuses the write by name, and keeps all that was acknowledged", async () => {
  const home = testHome();
  const { id } = await home.json("remember", "Written while it was writable.");
  const setModes = (file: number, folder: number) => {
    for (const name of readdirSync(home.dir)) chmodSync(join(home.dir, name), file);
    chmodSync(home.dir, folder);
  };
  // Permission bits bind root only once it gives up the right to override them.
  const through = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  setModes(0o400, 0o500);
  const homes = [home.dir, join(home.dir, "new")];
  const ran = await Promise.all(homes.map((dir) => home.run(["remember", "x", "--json", "--home", dir], { through })));
  setModes(0o600, 0o700);
  for (const { code, json } of ran) {
    expect({ exit: code, ...json.error }).toMatchObject({ exit: 1, code: "storage_failed", reason: "read_only" });
  }
  expect((await home.json("list")).results).toMatchObject([{ id }]);
});
