import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import type { FileStore } from "../../src/sync/vaults/stores/file-store.js";

const namesIn = async (store: FileStore, isWanted = (_: string) => true) =>
  (await store.list(isWanted)).files.map(({ name }) => name).sort();

/** What every adapter of the port for files must do. `open` gives two stores for one new place, and one for a neighbour. */
export function fileStoreContract(open: () => Promise<{ store: FileStore; twin: FileStore; neighbour: FileStore }>) {
  test("what one store writes, another lists and reads, until it is removed", async () => {
    const { store, twin } = await open();
    await store.prepare();
    await twin.prepare();
    expect(await namesIn(twin)).toEqual([]);
    const bytes = randomBytes(3_000_000);
    await store.write("a.fmv", bytes);
    const [file] = (await twin.list(() => true)).files;
    expect(file).toMatchObject({ name: "a.fmv", size: bytes.length });
    expect((await store.list(() => true)).files).toEqual([file]);
    expect((await twin.read("a.fmv")).equals(bytes)).toBe(true);
    await twin.remove("a.fmv");
    await store.remove("a.fmv");
    expect([await store.read("a.fmv"), await namesIn(store)]).toEqual([undefined, []]);
  });

  test("names are kept as they are, and a changed file has another version", async () => {
    const { store } = await open();
    await store.prepare();
    const names = ["007", "a (conflicted copy).fmv", "b+c&d=e%20'é<.fmv"];
    for (const name of names) await store.write(name, Buffer.from(name));
    expect(await namesIn(store)).toEqual(names);
    for (const name of names) expect(String(await store.read(name))).toBe(name);
    const versionOf = async () => (await store.list((name) => name === "007")).files[0].version;
    const before = await versionOf();
    await store.write("007", Buffer.from("longer than it was"));
    expect(await versionOf()).not.toBe(before);
  });

  test("a listing is whole past a thousand files, and has none of a neighbour's", async () => {
    const { store, neighbour } = await open();
    await store.prepare();
    await neighbour.prepare();
    await neighbour.write("theirs", Buffer.from("x"));
    const names = Array.from({ length: 1050 }, (_, n) => `file-${1000 + n}`);
    for (let n = 0; n < names.length; n += 50)
      await Promise.all(names.slice(n, n + 50).map((name) => store.write(name, Buffer.from("x"))));
    expect(await namesIn(store)).toEqual(names);
    expect(await namesIn(store, (name) => name.endsWith("2049"))).toEqual(["file-2049"]);
  });
}
