import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines } from "../layout.js";

export const revoke = calling("revoke", {
  summary: "Shut a node out of the fleet, with the nodes that it let in",
  kind: "node",
  args: { "<node>": "Its name, or the start of its fingerprint" },
  options: { "--keep <node>": { help: "A node that it let in and that may stay", repeats: true } },
  examples: ["revoke laptop", "revoke old-hub --keep ci"],
  render({ name, fingerprint, cutOff }) {
    const others = cutOff.filter((other) => other !== name);
    return lines(
      `Revoked ${name} (${shortId(fingerprint)}). What it already wrote stays.`,
      others.length > 0 && `Shut out with it: ${others.join(", ")}.`,
    );
  },
});
