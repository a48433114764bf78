import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { VaultKey } from "../../src/sync/vaults/key.js";
import { wordsIn } from "../support/disk.js";
import { as } from "../support/nodes.js";
import { tempDir, testHome } from "../support/processes.js";
import { GRACE_MS, inVault, unsealed } from "../support/vaults.js";

test("a vault shows its provider nothing, its key stays in one file, and the token alone brings everything back", async () => {
  const names = { FLEETMEM_AGENT: "archivist", FLEETMEM_WORKSPACE: "skunkworks", FLEETMEM_SESSION: "midnight-run" };
  const [laptop, replacement, location] = [testHome(names), testHome(names), join(tempDir(), "vault")];
  await laptop.json("remember", "The merger closes in spring.", "--subject", "acquisition");
  const { token } = await laptop.json("vault", "create", location, "--workspace", "skunkworks");
  await laptop.json("state", "write", "plans/takeover.md", "Buy them quietly.");
  const words = [...Object.values(names), "merger", "acquisition", "takeover", "quietly"];
  expect(wordsIn(location, words)).toEqual([]);
  for (const word of [...words, hostname()]) expect(unsealed(location, token)).toContain(word);

  const [snapshot, keyFile] = [join(tempDir(), "copy.db"), join(tempDir(), "node.pem")];
  const commands = [
    ["status"],
    ["doctor"],
    ["vault", "list"],
    ["config", "list"],
    ["snapshot", "create", snapshot],
    ["key", "export", keyFile],
  ];
  for (const command of commands)
    expect(JSON.stringify(await laptop.run([...command, "--json"]))).not.toContain(token.slice(5));
  for (const file of [snapshot, keyFile]) expect(readFileSync(file).includes(token.slice(5))).toBe(false);
  expect(await laptop.error("remember", `The token is ${token}`)).toMatchObject({ code: "secret_detected" });
  const digest = await laptop.digest("skunkworks");
  expect(statSync(join(laptop.dir, "vaults.json")).mode & 0o077).toBe(process.platform === "win32" ? 0o066 : 0);
  rmSync(join(laptop.dir, "vaults.json"));
  expect(wordsIn(laptop.dir, [token.slice(5)])).toEqual([]);
  expect((await laptop.error("sync")).message).toContain("lost the key");

  const joined = await replacement.run(["vault", "join", location, "-", "--json"], { input: `${token}\n` });
  expect(joined.json).toMatchObject({ workspaces: ["skunkworks"] });
  expect(await replacement.digest("skunkworks")).toBe(digest);
});

test("a purge is pending until no file has the text, whole, half copied or back from the dead", async () => {
  const { a, b, clock, location, token, files, more } = await inVault();
  const before = files();
  const { id } = await as(a).remember({ text: "The door code is swordfish." });
  const name = files().find((file) => !before.includes(file));
  const bytes = readFileSync(join(location, name));
  const [half, unknown] = [`.${name}.tmp`, `${VaultKey.fromToken(token).newSegmentId(a.parts.random)}.fmv`];
  for (const file of [half, unknown]) writeFileSync(join(location, file), bytes.subarray(0, -20));
  await as(b).sync();
  const pendingAfterSync = async (node) => {
    await as(node).sync();
    return (await as(node).status()).purges.pending;
  };

  expect(await as(a).forget({ id, purge: true })).toMatchObject({ purgePending: true });
  expect([await pendingAfterSync(a), await pendingAfterSync(b)]).toEqual([1, 1]);
  expect(files()).toContain(name);
  clock.move(GRACE_MS);
  // Nobody can tell what the unknown file holds, so it is for its owner to delete.
  expect(await pendingAfterSync(b)).toBe(1);
  expect(files().filter((file) => [name, half, unknown].includes(file))).toEqual([unknown]);
  rmSync(join(location, unknown));
  expect([await pendingAfterSync(a), await pendingAfterSync(b)]).toEqual([0, 0]);
  expect(unsealed(location, token)).not.toContain("swordfish");

  writeFileSync(join(location, name), bytes);
  const late = await more();
  expect((await as(late).list({})).results).toEqual([]);
  expect(await pendingAfterSync(late)).toBe(1);
  expect(await pendingAfterSync(a)).toBe(0);
  expect(unsealed(location, token)).not.toContain("swordfish");
  for (const node of [a, b, late]) expect(wordsIn(node.parts.home.dir, ["swordfish"])).toEqual([]);
});
