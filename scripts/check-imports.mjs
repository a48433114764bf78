// Imports point down this list, never up, and along a row only where a reason is stated.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ts from "typescript";

const ROWS = [
  ["cli"],
  ["http", "mcp", "dashboard", "frameworks", "setup", "service"],
  ["index"],
  ["backend", "rescue", "background-sync"],
  ["node", "client", "relay"],
  ["operations", "worker"],
  ["preflight", "doctor", "monitoring", "formats", "guard", "recovery", "audit"],
  ["memory", "recall", "state"],
  ["sync"],
  ["fleet", "records"],
  ["log"],
  ["store"],
  ["clock", "names"],
  ["limits", "errors", "release", "unicode"],
];

const ALONG_A_ROW = {
  "recovery -> audit": "a rebuild mends what the check of the views finds",
  "doctor -> recovery": "the doctor checks the backups",
  "relay -> node": "a relay runs on the same clock, and is filled from a SQLite hub",
  "frameworks -> mcp": "the AI SDK gets the same tools as an MCP client",
  "service -> setup": "a service starts the same lasting program as a client",
  "http -> mcp": "the API port serves MCP at /mcp",
  "http -> dashboard": "the API port serves the dashboard",
};

const partOf = (file) =>
  relative("src", file)
    .split(sep)[0]
    .replace(/\.[jt]sx?$/, "");
const rowOf = (part) => ROWS.findIndex((row) => row.includes(part));

const problems = [];
const sources = readdirSync("src", { recursive: true }).filter((file) => /(?<!\.test)\.tsx?$/.test(file));
for (const file of sources.map((source) => join("src", source))) {
  const from = partOf(file);
  if (rowOf(from) < 0) problems.push(`${file}: "${from}" has no row in scripts/check-imports.mjs`);
  for (const { fileName } of ts.preProcessFile(readFileSync(file, "utf8")).importedFiles) {
    if (!fileName.startsWith(".") || fileName.endsWith("/package.json")) continue;
    const to = partOf(join(dirname(file), fileName));
    if (to === from || rowOf(to) > rowOf(from)) continue;
    if (rowOf(to) === rowOf(from) && `${from} -> ${to}` in ALONG_A_ROW) continue;
    problems.push(`${file}: ${from} may not import ${to} (${fileName})`);
  }
}

console.log(problems.join("\n") || `Imports are in order in ${sources.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
