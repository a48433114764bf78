import { parseArgs } from "node:util";
import { loadOperation, OPERATION_NAMES } from "../../src/catalog.js";
import { RARE_PATHS, RARE_TASK_PATHS, runHistory } from "./history.js";
import { RARE_VAULT_PATHS } from "./vault-history.js";

// Run through main.ts, which bundles this with the real sources.

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const { values } = parseArgs({
  options: { seeds: text, from: text, seed: text, tasks: flag, vaults: flag, "first-only": flag, json: flag },
});
const kind = (["tasks", "vaults"] as const).find((name) => values[name]);
const rarePaths = { tasks: RARE_TASK_PATHS, vaults: RARE_VAULT_PATHS }[kind] ?? RARE_PATHS;
/** Fewer histories than this cannot be expected to take every path. */
const enough = kind ? 100 : 300;
const from = Number(values.seed ?? values.from ?? 1);
const count = values.seed ? 1 : Number(values.seeds ?? enough);

// Loading takes turns of the event loop, which would make a seed's trace depend on what ran before it.
for (const name of OPERATION_NAMES) await loadOperation(name);

await Promise.all([import("../../src/sync/vaults/sync.js"), import("../../src/features/maintenance/purge.js")]);

const paths: Record<string, number> = Object.fromEntries(rarePaths.map((path) => [path, 0]));
const failures = [];
const traces = [];
for (let seed = from; seed < from + count && !(values["first-only"] && failures.length > 0); seed++) {
  const world = await runHistory(seed, kind);
  for (const [path, times] of Object.entries(world.paths)) paths[path] = (paths[path] ?? 0) + times;
  traces.push(world.traceHash());
  if (values.seed && !values.json) console.log(world.trace.join("\n"));
  if (world.violations.length === 0) continue;
  failures.push({ seed, violation: world.violations[0] });
  if (!values.json)
    console.log(
      `seed ${seed}: ${world.violations[0]}\n  replay: npm run simulate --${kind ? ` --${kind}` : ""} --seed ${seed}`,
    );
}

const untaken = traces.length >= enough ? rarePaths.filter((path) => paths[path] === 0) : [];
if (values.json) console.log(JSON.stringify({ failures, untaken, traces }));
else {
  if (!values.seed)
    for (const [path, times] of Object.entries(paths)) console.log(`${String(times).padStart(9)}  ${path}`);
  if (untaken.length > 0) console.log(`Never taken: ${untaken.join(", ")}`);
  console.log(`histories: ${traces.length - failures.length} passed, ${failures.length} failed`);
}
process.exitCode = failures.length + untaken.length > 0 ? 1 : 0;
