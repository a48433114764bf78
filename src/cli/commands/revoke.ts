import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines } from "../output/layout.js";
import { style } from "../output/terminal.js";

export const revoke = calling("revoke", {
  summary: "Shut a node out of the fleet, with the nodes that it let in",
  kind: "node",
  args: { "<node>": "Its name, or the start of its fingerprint" },
  options: {
    "--keep <node>": { help: "A node that it let in and that may stay", repeats: true },
    "--dry-run": "List who would be cut off, and change nothing",
  },
  examples: ["revoke laptop", "revoke old-hub --dry-run", "revoke old-hub --keep ci"],
  render({ name, fingerprint, cutOff, stays, hint }, { dryRun }) {
    const others = cutOff.filter((other) => other !== name);
    return lines(
      `${dryRun ? "Would revoke" : "Revoked"} ${name} (${shortId(fingerprint)}). What it already wrote stays.`,
      stays && style.yellow("It stays in the fleet, outside this admin's grant: another admin let it in there."),
      others.length > 0 && `${dryRun ? "Would be shut" : "Shut"} out with it: ${others.join(", ")}.`,
      dryRun && others.length > 0 ? "`--keep NODE` lets one stay." : hint,
    );
  },
});
