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

/** Few commands need other languages or a bucket, so those stay in files of their own. */
const APART = ["features/recall/words/stemmers", "features/recall/words/stop-words", "sync/vaults/stores/s3-libraries"];
const keptApart = {
  name: "kept-apart",
  setup({ onResolve }) {
    const filter = new RegExp(`^\\./(${APART.map((path) => basename(path)).join("|")})\\.js$`);
    onResolve({ filter }, ({ path }) => ({ path: path.replace(/js$/, "cjs"), external: true }));
  },
};

/** Loading compiled code costs by the size of the script, so the commands that agents wait for get smaller ones. */
const OWN_SCRIPTS = [
  { commands: ["remember", "recall", "preflight", "brief"], files: ["remember", "recall", "preflight"] },
  { commands: ["hook"], files: ["hook"] },
  { commands: ["mcp"], files: ["mcp"] },
];

/** Leaves out every other command's file, and so all that only they import. */
const onlyCommands = (files) => ({
  name: "only-commands",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/commands\// }, ({ path, importer }) => {
      const isLeftOut = basename(importer) === "table.ts" && !files.includes(basename(path, ".js"));
      return isLeftOut ? { path, external: true } : undefined;
    });
  },
});

async function buildScript(shared, name, plugins) {
  const { outputFiles, metafile } = await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    outdir: "dist",
    entryNames: `${name}-[hash]`,
    format: "cjs",
    external: [...shared.external, "*.node"],
    plugins: [sqliteAddon, keptApart, ...plugins],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__bundleUrl" },
    banner: { js: '(function (require, __bundleUrl) {"use strict";' },
    footer: { js: "})" },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    write: false,
  });
  const [{ path, text }] = outputFiles;
  // esbuild leaves regular expressions unescaped. ASCII loads without decoding, and takes half the memory.
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(path, text.replace(/[\u0080-\uffff]/g, escaped));
  return { file: basename(path), inputs: Object.keys(metafile.inputs) };
}

/** Returns the files that went into it. */
export async function buildCommand(shared) {
  const whole = await buildScript(shared, "command", []);
  await build({
    ...shared,
    entryPoints: APART.map((path) => `src/${path}.ts`),
    entryNames: "[name]",
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    minify: true,
    charset: "utf8",
  });
  const own = {};
  for (const { commands, files } of OWN_SCRIPTS) {
    const { file } = await buildScript(shared, "part", [onlyCommands(files)]);
    for (const command of commands) own[command] = file;
  }
  await build({
    ...shared,
    entryPoints: ["src/cli/launch.ts"],
    outfile: "dist/cli.cjs",
    format: "cjs",
    define: { WHOLE_BUNDLE: JSON.stringify(whole.file), OWN_BUNDLES: JSON.stringify(own) },
  });
  return whole.inputs;
}
