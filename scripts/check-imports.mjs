// Imports point down this list, never up, and no folder's files or subfolders import each other in a circle.
import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import ts from "typescript";

const ROWS = [
  ["cli"],
  ["http", "mcp", "dashboard", "frameworks", "hooks", "setup", "service", "monitoring"],
  ["index", "backend", "rescue", "background-sync", "wipe-process"],
  ["node", "client", "resident", "relay", "worker", "environment"],
  ["catalog", "registry"],
  ["workflows"],
  ["features"],
  ["call"],
  ["sync"],
  ["records"],
  ["roster"],
  ["log"],
  ["store"],
  ["calendar", "clock", "git", "names", "json", "text", "limits", "errors", "release", "unicode", "in-flight"],
];

/** A feature's kinds are facts about the stored format, so any feature may import them. They import no feature. */
const KINDS = /^features\/[^/]+\/kinds$/;

const rowOf = (module) => ROWS.findIndex((row) => row.includes(module.split("/")[0]));
const withoutExtension = (file) => file.replace(/\.[jt]sx?$/, "");

const problems = [];
/** Between the entries of each folder: who imports whom, and one import that shows it. */
const edges = new Map();

function addEdge(from, to) {
  const [a, b] = [from.split("/"), to.split("/")];
  const depth = a.findIndex((name, index) => name !== b[index]) + 1 || a.length;
  const [source, target] = [a, b].map((names) => names.slice(0, depth).join("/"));
  if (source !== target) edges.set(source, (edges.get(source) ?? new Map()).set(target, `${from} -> ${to}`));
}

const sources = readdirSync("src", { recursive: true }).filter((file) => /(?<!\.test)\.tsx?$/.test(file));
for (const file of sources) {
  const from = withoutExtension(file.replaceAll(sep, "/"));
  if (rowOf(from) < 0) problems.push(`src/${file} has no row in scripts/check-imports.mjs`);
  for (const { fileName } of ts.preProcessFile(readFileSync(`src/${file}`, "utf8")).importedFiles) {
    if (!fileName.startsWith(".") || fileName.endsWith("/package.json")) continue;
    const to = withoutExtension(posix.join(posix.dirname(from), fileName));
    const isUpward = rowOf(to) < rowOf(from) || (KINDS.test(from) && rowOf(to) === rowOf(from));
    if (isUpward) problems.push(`src/${file} may not import ${to}`);
    else if (!KINDS.test(to)) addEdge(from, to);
  }
}

const done = new Set();
function findCycles(path) {
  const entry = path.at(-1);
  if (done.has(entry)) return;
  for (const next of edges.get(entry)?.keys() ?? []) {
    if (!path.includes(next)) findCycles([...path, next]);
    else {
      const cycle = path.slice(path.indexOf(next));
      const imports = cycle.map((source, index) => edges.get(source).get(cycle[index + 1] ?? next));
      problems.push(`A cycle: ${imports.join(", ")}`);
    }
  }
  done.add(entry);
}
for (const entry of edges.keys()) findCycles([entry]);

console.log(problems.join("\n") || `Imports are in order in ${sources.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
