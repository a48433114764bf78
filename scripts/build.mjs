// Bundles the command and the library. Bundling halves start-up, and splitting loads a command's code only when it runs.
import { execSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    "model-process": "src/recall/embeddings/model-process.ts",
  },
  outdir: "dist",
  chunkNames: "[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["better-sqlite3", "pg", "@huggingface/transformers"],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);

if (!process.argv.includes("--no-types")) {
  execSync(
    "npx tsc --declaration --emitDeclarationOnly --noCheck --incremental false --tsBuildInfoFile null --outDir dist/types",
    { stdio: "inherit" },
  );
}
