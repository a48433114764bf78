import { calling } from "../command.js";
import { lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";

const KEY = { "<key>": "A setting; `fleetmem config list` names them" };

/** As `config set` takes it back. */
const typed = (value: unknown): string => [value ?? ""].flat().join(",");

export const get = calling("configGet", {
  summary: "Show one setting",
  kind: "node",
  args: KEY,
  examples: ["config get retention"],
  render: ({ value }) => `${typed(value)}\n`,
});

export const set = calling("configSet", {
  summary: "Change one setting, for every process on this node",
  kind: "node",
  args: { ...KEY, "<value>": { help: 'Its value; a list has commas, and "" is the empty list', stdin: "text" } },
  examples: ["config set retention 90d", "config set quorum.peers b.internal:7441,c.internal:7441"],
  render: ({ key, value, warnings = [] }) =>
    lines(`${key} is now ${typed(value) || "empty"}.`, warnings.map(style.yellow)),
});

export const list = calling("configList", {
  summary: "Show every setting",
  kind: "node",
  examples: ["config list"],
  render: ({ results }) =>
    table(
      results.map(({ key, value, summary }) => [key, typed(value) || "-", style.dim(summary)]),
      ["SETTING", "VALUE", "MEANING"],
    ),
});
