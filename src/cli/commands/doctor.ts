import { ERROR_CODES } from "../../errors.js";
import type { Check, Diagnosis } from "../../workflows/doctor/check.js";
import { command } from "../command.js";
import { lines, oneLine, plural, table } from "../output/layout.js";
import { style } from "../output/terminal.js";

function rowsOf({ name, ok, message, fix }: Check): string[][] {
  const row = [ok ? style.green("ok") : style.red("FAIL"), name, oneLine(message)];
  return fix === null ? [row] : [row, ["", "", `${style.yellow("fix:")} ${fix}`]];
}

export const doctor = command<Diagnosis>({
  summary: "Check this node, its links and its clients, and say how to mend what fails",
  kind: "node",
  examples: ["doctor", "doctor --local --json"],
  run: async (cli) => (await import("../steps/diagnosis.js")).diagnose(cli),
  render({ ok, checks }) {
    const failures = checks.filter((check) => !check.ok).length;
    const verdict = ok ? style.green("All checks passed.") : style.red(`${plural(failures, "check")} failed.`);
    return lines(table(checks.flatMap(rowsOf)), "", verdict);
  },
  exitCode: ({ ok }) => (ok ? 0 : ERROR_CODES.verify_failed.exit),
});
