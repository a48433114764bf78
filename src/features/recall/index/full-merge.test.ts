import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../../../../test/faults/filled.js";
import { systemClock } from "../../../environment.js";
import { Store } from "../../../store/store.js";
import { beginFullMerge, continueFullMerge } from "./full-merge.js";

const SECRET = "zqxjkvbw";

test.each([1, 2, 3, 4])("a full merge drops removed terms, whatever the segments and writers (seed %i)", (seed) => {
  const random = seeded(seed);
  const store = new Store(":memory:", systemClock);
  onTestFinished(() => store.close());
  const rows = new Map<number, string>();
  let last = 0;
  const add = (end: string, count: number) => {
    rows.set(++last, Array.from({ length: count }, () => `1_${random(1e6)}${end}`).join(" "));
    store.sql("INSERT INTO text_index (rowid, terms) VALUES (?, ?)").run(last, rows.get(last));
    return last;
  };
  const remove = (id: number) => {
    store.sql("INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', ?, ?)").run(id, rows.get(id));
    rows.delete(id);
  };
  const write = () => {
    add("kept", 1 + random(random(8) === 0 ? 6000 : 5));
    if (random(3) === 0) store.db.exec("INSERT INTO text_index (text_index, rank) VALUES ('merge', 2)");
  };
  const holdsSecret = () => store.sql("SELECT 1 FROM text_index_data WHERE instr(block, ?)").get(Buffer.from(SECRET));

  // More rounds than FTS5 has levels. An index that has shrunk has all its segments on one, below empty ones.
  for (let round = 0; round < 80; round++) {
    if (random(3) === 0) for (const id of rows.keys()) remove(id);
    const doomed = add(SECRET, 1 + random(3));
    for (let count = random(3) * random(10); count > 0; count--) write();
    remove(doomed);
    expect(holdsSecret()).toBeDefined();
    store.write(() => beginFullMerge(store));
    while (store.write(() => continueFullMerge(store))) if (random(2) === 0) write();
    expect(holdsSecret(), `round ${round}`).toBeUndefined();
    const terms = new Set([...rows.values()].flatMap((row) => row.split(" ")));
    expect(store.values("SELECT count(*) FROM text_terms").get()).toEqual([terms.size]);
  }
  store.db.exec("INSERT INTO text_index (text_index) VALUES ('integrity-check')");
});
