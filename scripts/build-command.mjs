// The command is a script that src/cli/launch.ts starts from compiled code. Its modules still run only on demand.
import { hash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import { halvesOf } from "./build-halves.mjs";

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

/** The MCP SDK loads a schema compiler for a default that src/mcp/server.ts replaces. */
const noSchemaCompiler = {
  name: "no-schema-compiler",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^@modelcontextprotocol\/server\/_shims$/ }, ({ path }) => ({ path, namespace: "shims" }));
    onLoad({ filter: /./, namespace: "shims" }, () => ({
      contents:
        'export { default as process } from "node:process"; export const DefaultJsonSchemaValidator = undefined;',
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

const MAIN = "src/cli/main.ts";

/**
 * Loading compiled code costs by the size of the script, so the commands that agents wait for get smaller ones.
 * `front` is what they import on demand even when the home's resident answers.
 */
const OWN_SCRIPTS = [
  {
    commands: ["remember", "recall", "preflight", "brief"],
    files: ["remember", "recall", "preflight"],
    front: ["cli/commands/remember", "cli/commands/recall", "resident/client"],
  },
  {
    commands: ["hook"],
    files: ["hook"],
    front: ["cli/commands/hook", "cli/steps/hook", "hooks/prompt", "hooks/mail", "hooks/stop", "resident/client"],
  },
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

/** A script is a function that returns the offered files by name, each as a function that gives its exports. */
async function bundle(shared, offered, plugins) {
  const table = offered.map((file) => `"${file}": () => require("./${file}")`);
  const { outputFiles, metafile } = await build({
    ...shared,
    stdin: { contents: `module.exports = { ${table} };`, resolveDir: "." },
    format: "cjs",
    external: [...shared.external, "*.node"],
    plugins: [sqliteAddon, noSchemaCompiler, keptApart, ...plugins],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__bundleUrl" },
    banner: { js: '(function (require, __bundleUrl, module) {"use strict";' },
    footer: { js: "return module.exports})" },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    write: false,
  });
  return { text: outputFiles[0].text, inputs: metafile.inputs };
}

/** Returns the file's name. It holds a hash of the code, since V8 compares only the length with that of its cache. */
function save(name, { text }) {
  const file = `${name}-${hash("sha256", text).slice(0, 10)}.js`;
  // esbuild leaves regular expressions unescaped. ASCII loads without decoding, and takes half the memory.
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(`dist/${file}`, text.replace(/[\u0080-\uffff]/g, escaped));
  return file;
}

async function buildOwnScripts(shared, { files, front: frontModules }) {
  const only = onlyCommands(files);
  const whole = await bundle(shared, [MAIN], [only]);
  if (!frontModules) return { front: save("part", whole) };
  const { front, back } = halvesOf(whole.inputs, [MAIN, ...frontModules.map((module) => `src/${module}.ts`)]);
  return {
    front: save("part", await bundle(shared, [MAIN, ...front.offered], [only, front.plugin])),
    back: save("part", await bundle(shared, back.offered, [only, back.plugin])),
  };
}

/** Returns the files that went into it. */
export async function buildCommand(shared) {
  const whole = await bundle(shared, [MAIN], []);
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
  for (const script of OWN_SCRIPTS) {
    const files = await buildOwnScripts(shared, script);
    for (const command of script.commands) own[command] = files;
  }
  await build({
    ...shared,
    entryPoints: ["src/cli/launch.ts"],
    outfile: "dist/cli.cjs",
    format: "cjs",
    define: { WHOLE_BUNDLE: JSON.stringify(save("command", whole)), OWN_BUNDLES: JSON.stringify(own) },
  });
  return Object.keys(whole.inputs);
}
