import type { OutputOf } from "../../catalog.js";
import { ERROR_CODES } from "../../errors.js";
import { isCorruption } from "../../features/maintenance/audit/check-log.js";
import { Problems } from "../../features/maintenance/audit/problems.js";
import { type BundleQuestion, verifyBundle } from "../../features/maintenance/audit/verify-bundle.js";
import { locateHome } from "../../store/home.js";
import { command } from "../command.js";
import { indent, lines, plural, timestamp } from "../output/layout.js";
import { style } from "../output/terminal.js";

export const verify = command<OutputOf<"verify">>({
  summary: "Check this node's history and views, or an audit bundle, offline",
  kind: "node",
  options: {
    "--bundle <file>": "Check this file; it needs no home",
    "--against <file>": "An earlier bundle, none of whose history may have been removed",
    "--fleet <fingerprint>": "The fleet that it must belong to, as `status --json` shows it",
  },
  examples: [
    "verify",
    "verify --bundle audit-march.jsonl",
    "verify --bundle audit-april.jsonl --against audit-march.jsonl",
  ],
  async run(cli, input) {
    // Opening a node would create a home on an auditor's machine.
    if (input.bundle !== undefined) return verifyBundle(input as unknown as BundleQuestion, locateHome(cli.home));
    return cli.call("verify", input).catch((error) => {
      if (!isCorruption(error)) throw error;
      const problems = new Problems();
      problems.add("storage", null, error.message);
      return { ...problems.verdict(), frames: 0, bundle: null };
    });
  },
  render: ({ ok, problems, problemCount, hint, frames, bundle }) =>
    lines(
      ok
        ? style.green(`Verified ${plural(frames, "frame")}: no problems.`)
        : style.red(`${plural(problemCount, "problem")}:`),
      problems.map(({ workspace, message }) => indent(workspace === null ? message : `${workspace}: ${message}`)),
      problemCount > problems.length && indent(`… and ${problemCount - problems.length} more.`),
      ok &&
        bundle &&
        `Signed on ${timestamp(bundle.createdAt)} by the node ${bundle.node}\nof the fleet ${bundle.fleet}.`,
      hint && `hint: ${hint}`,
    ),
  exitCode: ({ ok }) => (ok ? 0 : ERROR_CODES.verify_failed.exit),
});
