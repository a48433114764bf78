import { expect, test } from "vitest";
import { schemaDamageIn, stateDamageIn } from "./damage.js";
import { MIGRATIONS, migrate } from "./schema.js";
import { openSqlite } from "./sqlite.js";

function database(change = "", version = MIGRATIONS.length) {
  const db = openSqlite(":memory:");
  migrate(db, MIGRATIONS.slice(0, version));
  return db.unsafeMode().exec(`PRAGMA writable_schema = ON; ${change}`);
}

const replacing = (text, by) => `UPDATE sqlite_schema SET sql = replace(sql, '${text}', '${by}')`;

test("the schema of every version is sound", () => {
  for (let version = 0; version <= MIGRATIONS.length; version++)
    expect(schemaDamageIn(database("", version))).toBeUndefined();
});

test.each([
  ["an operator's index and statistics", "CREATE INDEX mine ON frames (agent); ANALYZE"],
  ["a changed comment", replacing("hybrid time", "hybrid tame")],
  ["a later release's schema, which is refused elsewhere", "DROP TABLE tags; PRAGMA user_version = 99"],
])("%s is no damage", (_, change) => {
  expect(schemaDamageIn(database(change))).toBeUndefined();
});

test.each([
  ["a renamed column", replacing("secret_hash", "secret_hasi"), '"invites"'],
  [
    "a changed default",
    replacing("reads INTEGER NOT NULL DEFAULT 1", "reads INTEGER NOT NULL DEFAULT 3"),
    '"obligations"',
  ],
  ["a broken trigger", replacing("pragma_temp_store", "pragma_temr_store"), '"fence_0"'],
  ["a missing index", "DROP INDEX records_by_time", '"records_by_time"'],
  ["a version that is too low", "PRAGMA user_version = 0", '"logs"'],
  ["a negative version", "PRAGMA user_version = -4", "version is -4"],
])("%s is found, and named", (_, change, named) => {
  expect(schemaDamageIn(database(change))).toContain(named);
});

test("a stored value that no longer parses is found, and an absent one is not", () => {
  const link = (remote) => database(`INSERT INTO links (address, remote) VALUES ('https://hub', ${remote})`);
  expect(stateDamageIn(link("NULL"))).toBeUndefined();
  expect(stateDamageIn(link(`'{"links":[]}'`))).toBeUndefined();
  expect(stateDamageIn(link(`'{"links"*[]}'`))).toContain('"links"');
});

test("a cursor that a peer would refuse is found", () => {
  const cursor = (chain) => database(`INSERT INTO cursors VALUES ('ab', 'ops', 'cd', 1, '${chain}', 1)`);
  expect(stateDamageIn(cursor("0f"))).toBeUndefined();
  expect(stateDamageIn(cursor("0F"))).toContain('"cursors"');
});
