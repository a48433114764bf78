import { execFileSync } from "node:child_process";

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
