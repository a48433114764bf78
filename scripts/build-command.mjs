// The command is one script, which src/cli/launch.ts starts from compiled code. Its modules still run only on demand.
import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

/** better-sqlite3's JavaScript is bundled and its addon is not, which is why package.json pins its exact version. */
const sqliteAddon = {
  name: "sqlite-addon",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^bindings$/ }, ({ path }) => ({ path, namespace: "addon" }));
    onLoad({ filter: /^bindings$/, namespace: "addon" }, () => ({
      contents: 'module.exports = () => require("better-sqlite3/build/Release/better_sqlite3.node");',
    }));
  },
};

/** Returns the files that went into it. */
export async function buildCommand(shared) {
  const { outputFiles, metafile } = await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    outdir: "dist",
    entryNames: "command-[hash]",
    format: "cjs",
    external: [...shared.external, "*.node"],
    plugins: [sqliteAddon],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__bundleUrl" },
    banner: { js: '(function (require, __bundleUrl) {"use strict";' },
    footer: { js: "})" },
    minifyWhitespace: true,
    lineLimit: 200,
    write: false,
  });
  const [{ path, text }] = outputFiles;
  // esbuild leaves regular expressions unescaped. ASCII loads without decoding, and takes half the memory.
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(path, text.replace(/[\u0080-\uffff]/g, escaped));

  await build({
    ...shared,
    entryPoints: ["src/cli/launch.ts"],
    outfile: "dist/cli.cjs",
    format: "cjs",
    define: { BUNDLE: JSON.stringify(basename(path)) },
  });
  return Object.keys(metafile.inputs);
}
