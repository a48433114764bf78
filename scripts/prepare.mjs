// npm runs this after an install in a clone, before it packs, and when it installs from a git URL.
import { existsSync } from "node:fs";

// With --global, npm leaves out the build's tools, and for a git URL it links to a clone that it then deletes.
if (!existsSync("node_modules/esbuild")) {
  console.error(`fleetmem is built from source, and npm has not installed the tools for that. Use one of:
  npm install --global "./$(npm pack --silent GIT_URL)"
  npm ci && npm install --global "./$(npm pack --silent)"    (in a clone)`);
  process.exit(1);
}
// Only what is out of date, so that packing or linking a clone does not take dist/ from under a running node.
await import("./ready.mjs");
