import type { OutputOf } from "../../catalog.js";
import { FleetmemError } from "../../errors.js";
import { HookNotes } from "../../hooks/notes.js";
import { shortId } from "../../names.js";
import { locateHome } from "../../store/home.js";
import { command } from "../command.js";
import { indent, lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { copiesNote, renderWritten } from "../output/writes.js";
import { RECORD_ID } from "../parsing/options.js";

type Forgotten = OutputOf<"forget"> | OutputOf<"forgetAbout">;

function summaryOf(result: Forgotten, isPurge: boolean, isDryRun: boolean): string {
  if ("id" in result) {
    return isPurge
      ? renderWritten(result, "Purged", "Already purged:")
      : renderWritten(result, "Forgot", "Already forgotten:");
  }
  const memories = plural(result.ids.length, "memory", "memories");
  if (!isDryRun) return `${isPurge ? "Purged" : "Forgot"} ${memories}${copiesNote(result.copies)}.`;
  return lines(
    `Would ${isPurge ? "purge" : "forget"} ${memories}.`,
    result.ids.map((id) => indent(shortId(id))),
  );
}

export const forget = command<Forgotten>({
  summary: "Forget a memory, or all about a subject or from a session, on every node",
  kind: "write",
  args: { "[id]": RECORD_ID["<id>"] },
  options: {
    "--about <subject>": "Every memory about this subject, instead of one",
    "--in-session <session>": "Every memory and episode from this session",
    "--purge": "Also erase the text for good, from snapshots too; works on documents and decisions",
    "--dry-run": "With --about or --in-session: only list what would go",
  },
  examples: ["forget 3f9c2a71", "forget 3f9c2a71 --purge", "forget --about customer-1042 --purge --dry-run"],
  async run(cli, input) {
    if (
      (input.id === undefined) === ((input.about ?? input.inSession) === undefined) ||
      (input.dryRun && input.id !== undefined)
    ) {
      throw new FleetmemError(
        "invalid_input",
        "Give either an id, or --about with a subject, or --in-session. --dry-run does not go with an id.",
        "See `fleetmem forget --help`.",
      );
    }
    if (input.inSession !== undefined && !input.dryRun && cli.hasOwnDatabase) {
      new HookNotes(locateHome(cli.home)).forgetSession(String(input.inSession));
    }
    return cli.call(input.id === undefined ? "forgetAbout" : "forget", input);
  },
  render: (result, { purge, dryRun }) =>
    lines(
      summaryOf(result, purge === true, dryRun === true),
      "purgePending" in result &&
        result.purgePending &&
        style.yellow(
          "This node's files, or its vault's, may still hold the text. `fleetmem status` shows when it is gone.",
        ),
    ),
});
