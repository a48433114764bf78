// A command that the home's resident answers never opens a node, and should not pay for loading one. So its script is
// built in two halves that share their modules: the front, and the back, which is loaded only if the front imports it.
import { relative, resolve, sep } from "node:path";

/** These files and what they import, but not on demand. A package goes into each half that uses it. */
function withImports(inputs, files) {
  const found = new Set(files);
  for (const file of found) {
    for (const { path, kind } of inputs[file].imports) {
      if (kind === "import-statement" && path.startsWith("src/")) found.add(path);
    }
  }
  return found;
}

/** The files that one half imports from the other. */
function importedAcross(inputs, isOutside, isInside) {
  const imports = Object.keys(inputs).flatMap((file) => (isOutside(file) ? inputs[file].imports : []));
  return [...new Set(imports.map(({ path }) => path).filter(isInside))];
}

/** Leaves a file of the other half to src/cli/launch.ts, as `half#file`. */
const without = (half, isInside) => ({
  name: "other-half",
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = relative(".", resolve(resolveDir, path)).replaceAll(sep, "/").replace(/js$/, "ts");
      return isInside(file) ? { path: `${half}#${file}`, external: true } : undefined;
    });
  },
});

/** For each half, the files that it must offer, and its plugin. `inputs` is from a build of the whole. */
export function halvesOf(inputs, frontFiles) {
  const front = withImports(inputs, frontFiles);
  const isFront = (file) => front.has(file);
  const isBack = (file) => file.startsWith("src/") && !front.has(file);
  return {
    front: { offered: importedAcross(inputs, isBack, isFront), plugin: without("back", isBack) },
    back: { offered: importedAcross(inputs, isFront, isBack), plugin: without("front", isFront) },
  };
}
