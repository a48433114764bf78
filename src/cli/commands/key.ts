import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines } from "../output/layout.js";

export const exportKey = calling("keyExport", {
  summary: "Save this node's key and setup, for `serve --recover`",
  kind: "node",
  args: { "<file>": "A new file" },
  examples: ["key export /media/usb/hub.key"],
  render: ({ file, fingerprint }) =>
    lines(
      `Wrote the key of ${shortId(fingerprint)} to ${file}.`,
      "Whoever has that file can act as this node. Keep it safe, and on another machine.",
    ),
});
