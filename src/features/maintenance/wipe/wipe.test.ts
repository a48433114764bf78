import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../../../../test/faults/filled.js";
import { overwrite, tamper, wordsIn } from "../../../../test/support/disk.js";
import { as, tempDir, testNode } from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";
import { Store } from "../../../store/store.js";
import { wipeUnused } from "./wipe.js";

const SECRET = "zqxjkvbw";

/** A home's database, with a table of the test's own. */
function scratch() {
  const dir = tempDir();
  const store = new Store(join(dir, "fleetmem.db"), systemClock);
  onTestFinished(() => store.close());
  const { db } = store;
  db.exec(`CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT);
    CREATE INDEX notes_by_text ON notes (substr(text, 1, 60))`);
  const put = (id: number, text: string) => store.sql("INSERT OR REPLACE INTO notes VALUES (?, ?)").run(id, text);
  const holdsSecret = () => {
    expect(db.pragma("wal_checkpoint(TRUNCATE)", { simple: true })).toBe(0);
    return wordsIn(dir, [SECRET]).length > 0;
  };
  const rows = () => db.prepare("SELECT * FROM notes").all();
  return { dir, store, db, put, holdsSecret, rows };
}

type Scratch = ReturnType<typeof scratch>;

function leaveInGaps({ db, put }: Scratch) {
  const random = seeded(5);
  for (let n = 0; n < 20_000; n++) put(random(8000), `${random(1e6)} ${(n % 3 ? "kept " : SECRET).repeat(random(40))}`);
  db.exec(`DELETE FROM notes WHERE instr(text, '${SECRET}')`);
}

const RESIDUES: Record<string, (made: Scratch) => void> = {
  "the gaps of pages that were split and merged": leaveInGaps,
  "free blocks": ({ db, put }) => {
    for (let id = 0; id < 9; id++) put(id, id === 4 ? `The word is ${SECRET}` : "kept");
    db.exec("PRAGMA secure_delete = OFF; DELETE FROM notes WHERE id = 4");
  },
  "free pages, and the pages that list them": ({ db, put }) => {
    for (let id = 0; id < 3000; id++) put(id, SECRET.repeat(400));
    db.exec("PRAGMA secure_delete = FAST; DELETE FROM notes");
  },
  "the end of a long row's last page": ({ db, put }) => {
    put(1, `${"x".repeat(60)}${SECRET.repeat(2000)}`);
    db.exec("PRAGMA secure_delete = FAST; DELETE FROM notes");
    for (let id = 0; id < 8; id++) put(id, "k".repeat(4200));
    expect(db.pragma("freelist_count", { simple: true })).toBe(0);
  },
};

test.each(Object.entries(RESIDUES))("a wipe clears %s, and changes no row", async (_, leaveResidue) => {
  const made = scratch();
  made.store.write(() => leaveResidue(made));
  expect(made.holdsSecret()).toBe(true);
  const before = made.rows();
  expect(await wipeUnused(made.store.file)).toEqual({ isWiped: true });
  expect(made.holdsSecret()).toBe(false);
  expect(made.db.pragma("integrity_check", { simple: true })).toBe("ok");
  expect(made.rows()).toEqual(before);
});

test("a writer that has the old pages in its cache brings nothing back, and loses no write", async () => {
  const made = scratch();
  const { store, db, put } = made;
  store.write(() => leaveInGaps(made));
  expect(made.holdsSecret()).toBe(true);
  const expected = new Map(db.prepare<[], [number, string]>("SELECT id, text FROM notes").raw().all());
  const random = seeded(6);
  let answer: unknown;
  wipeUnused(store.file).then((given) => (answer = given));
  // An update in place writes a page back with its gap as it was. A longer row makes pages split and swap numbers.
  const change = () => {
    for (const [id, text] of expected) {
      if (random(10) > 0) continue;
      expected.set(id, random(50) > 0 ? `${text.slice(0, -1)}${random(10)}` : `${text} and more`);
      store.sql("UPDATE notes SET text = ? WHERE id = ?").run(expected.get(id), id);
    }
    const id = 8000 + random(8000);
    expected.set(id, "long ".repeat(random(2000)));
    put(id, String(expected.get(id)));
  };
  while (!answer) await store.writeAsync(change).then(() => pause(5));
  store.write(change);

  expect(answer).toEqual({ isWiped: true });
  expect(made.holdsSecret()).toBe(false);
  expect(db.pragma("integrity_check", { simple: true })).toBe("ok");
  expect(new Map(db.prepare<[], [number, string]>("SELECT id, text FROM notes").raw().all())).toEqual(expected);
}, 60_000);

test("a page whose header calls its rows unused is left as it is", async () => {
  const { dir, store, db, put } = scratch();
  put(1, SECRET);
  const page = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'notes'").pluck().get() as number;
  db.exec("DROP INDEX notes_by_text");
  store.close();
  overwrite(store.file, (page - 1) * 4096 + 5, Buffer.from([0x10, 0]));
  expect(await wipeUnused(store.file)).toEqual({ failure: `page ${page} is damaged` });
  expect(wordsIn(dir, [SECRET])).toEqual([SECRET]);
});

test("a database that cannot be wiped in place is rewritten, and status says why", async () => {
  const first = testNode();
  const { id } = await as(first).remember({ text: `The word is ${SECRET}` });
  await first.close();
  tamper(first.parts.store.file, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
  const node = testNode({ home: first.parts.home.dir });
  expect(await as(node).forget({ id, purge: true })).toMatchObject({ purgePending: false });
  expect(wordsIn(node.parts.home.dir, [SECRET])).toEqual([]);
  const detail = { cause: expect.stringContaining("cannot be wiped in place") };
  expect((await as(node).status()).events).toMatchObject([{ type: "purge_rewrote", detail }]);
});
