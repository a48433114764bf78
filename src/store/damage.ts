import type { Database } from "better-sqlite3";
import { MIGRATIONS, migrate } from "./schema.js";
import { openSqlite } from "./sqlite.js";

// Damage that SQLite's own checks do not see: they accept any schema that parses, and any text in a column.

const notJson = (column: string): string => `NOT json_valid(${column})`;
const notHex = (column: string): string => `${column} GLOB '*[^0-9a-f]*'`;

/** The node's own state, which no log or signature covers, and the rows of it that no process could use. */
const UNUSABLE_ROWS = {
  settings: [notJson("value")],
  links: [notJson("remote"), notJson("error")],
  cursors: [notHex("log_id"), notHex("chain")],
  progress: [notJson("error")],
  events: [notJson("detail")],
  policies: [notJson("policy")],
  visitor_software: [notJson("software")],
  votes: [notJson("vote")],
  vaults: [notJson("state")],
};

/** Each table, index and trigger by its name, without the comments and spacing that mean nothing to SQLite. */
function definitionsIn(db: Database): Map<string, string> {
  const query = "SELECT name, concat_ws(' ', type, tbl_name, sql) FROM sqlite_schema";
  const rows = db.prepare<[], [string, string]>(query).raw().all();
  return new Map(rows.map(([name, text]) => [name, text.replace(/(\s|--.*)+/g, " ")]));
}

/** What differs from the schema that the migrations make, if anything. What an operator has added does not count. */
export function schemaDamageIn(db: Database): string | undefined {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version > MIGRATIONS.length) return undefined;
  if (version < 0) return `The database's schema is damaged: its version is ${version}.`;
  const found = definitionsIn(db);
  const sound = openSqlite(":memory:");
  try {
    migrate(sound, MIGRATIONS.slice(0, version));
    const expected = definitionsIn(sound);
    // What only a later version has shows that the version itself is wrong.
    migrate(sound);
    const name = [...expected.keys(), ...definitionsIn(sound).keys()].find(
      (name) => found.get(name) !== expected.get(name),
    );
    return name && `The database's schema is damaged: "${name}" is not what version ${version} defines.`;
  } finally {
    sound.close();
  }
}

/** For a database whose schema is sound and current. */
export function stateDamageIn(db: Database): string | undefined {
  const [table] =
    Object.entries(UNUSABLE_ROWS).find(([table, conditions]) =>
      db.prepare(`SELECT 1 FROM ${table} WHERE ${conditions.join(" OR ")}`).get(),
    ) ?? [];
  return table && `The database is corrupt: a value in its table "${table}" cannot be read.`;
}
