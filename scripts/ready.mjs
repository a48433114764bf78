// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
import { execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Progress goes to stderr: stdout belongs to the command that follows.
const run = (command) => execSync(command, { stdio: ["ignore", 2, 2] });

// In "prepare", npm is in the middle of an install of its own.
if (
  process.env.npm_lifecycle_event !== "prepare" &&
  modifiedAt("node_modules/.package-lock.json") < modifiedAt("package-lock.json")
) {
  console.error("Installing dependencies. SQLite may compile, which takes about two minutes.");
  run("npm ci --include=dev");
}

// The benchmarks have a package of their own, for the programs that fleetmem is compared with.
if (
  process.argv.includes("bench") &&
  modifiedAt("bench/node_modules/.package-lock.json") < modifiedAt("bench/package-lock.json")
) {
  run("npm ci --prefix bench");
}

const inputs = ["src", "scripts"].flatMap((dir) =>
  readdirSync(dir, { recursive: true }).map((file) => join(dir, file)),
);
// The types are written last, so they show a build that ran to its end.
if (
  Math.max(...[...inputs, "package.json", "package-lock.json"].map(modifiedAt)) > modifiedAt("dist/types/index.d.ts")
) {
  run("node scripts/build.mjs");
}
