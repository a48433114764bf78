import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import Sqlite from "better-sqlite3";

// Closing a file drops the process's SQLite locks on it, so another process does the reading.
const SEARCH = `
  const fs = require("node:fs");
  const { dir, words } = JSON.parse(fs.readFileSync(0, "utf8"));
  const files = fs.readdirSync(dir, { recursive: true }).map((name) => dir + "/" + name);
  const contents = files.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file));
  console.log(JSON.stringify(words.filter((word) => contents.some((bytes) => bytes.includes(word)))));`;

/** Those of the words that stand in the raw bytes of any file under a folder. */
export function wordsIn(dir: string, words: readonly string[]): string[] {
  return JSON.parse(
    execFileSync(process.execPath, ["-e", SEARCH], { input: JSON.stringify({ dir, words }), encoding: "utf8" }),
  );
}

/** Edits a database as an operator with a sqlite3 shell would. */
export function tamper(file: string, statements: string): void {
  const db = new Sqlite(file);
  try {
    db.unsafeMode().exec(statements);
  } finally {
    db.close();
  }
}

/** Overwrites part of a file that no node in this process has open. */
export function overwrite(file: string, offset: number, bytes: Buffer): void {
  const content = readFileSync(file);
  bytes.copy(content, offset);
  writeFileSync(file, content);
}
