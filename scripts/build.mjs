// Bundles the library and the command. Bundling halves start-up, and splitting loads code only when it is needed.
import { execSync } from "node:child_process";
import { appendFileSync, copyFileSync, cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { buildCommand } from "./build-command.mjs";
import { buildDashboard } from "./build-dashboard.mjs";
import { writeNotices } from "./build-notices.mjs";

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["pg", "ai", "@langchain/*"],
  logLevel: "warning",
  metafile: true,
};

rmSync("dist", { recursive: true, force: true });
const library = await build({
  ...shared,
  entryPoints: {
    index: "src/index.ts",
    langgraph: "src/frameworks/langgraph.ts",
    ai: "src/frameworks/ai.ts",
    "opencode-plugin": "src/hooks/opencode-plugin.ts",
    "background-sync": "src/background-sync.ts",
    "wipe-process": "src/wipe-process.ts",
    "model-process": "src/features/recall/embeddings/local/model-process.ts",
    "split-thread": "src/features/recall/index/split-thread.ts",
  },
  outdir: "dist",
  chunkNames: "[name]-[hash]",
  splitting: true,
  format: "esm",
  external: [...shared.external, "better-sqlite3"],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
});
// Of ONNX Runtime's large package, local models need this file and the bundled script.
copyFileSync("node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm", "dist/onnx-runtime.wasm");
// For where the installed driver's addon does not load: see src/store/sqlite.ts.
const portable = "node_modules/better-sqlite3-napi";
for (const part of ["lib", "prebuilds"]) cpSync(join(portable, part), join("dist/sqlite", part), { recursive: true });
writeFileSync("dist/sqlite/package.json", '{"type":"commonjs"}\n');
const commandInputs = await buildCommand(shared);
const pageInputs = await buildDashboard();
writeNotices([...Object.keys(library.metafile.inputs), ...commandInputs, ...pageInputs, `${portable}/lib/index.js`]);

if (!process.argv.includes("--no-types")) {
  // Not npx: under `npm install --global .` it looks among the global packages.
  execSync(`${join("node_modules", ".bin", "tsc")} --project tsconfig.types.json`, { stdio: "inherit" });
  // Each feature adds its kinds' names to a type, but a declaration file keeps no import that is only for that.
  const kinds = readdirSync("src/features").filter((feature) => existsSync(`src/features/${feature}/kinds.ts`));
  appendFileSync("dist/types/index.d.ts", kinds.map((name) => `import "./features/${name}/kinds.js";\n`).join(""));
}
