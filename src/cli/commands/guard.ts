import { createReadStream } from "node:fs";
import { FleetmemError, messageOf, systemCodeOf } from "../../errors.js";
import { command } from "../command.js";
import { table } from "../output/layout.js";
import { readStdin, readText } from "../parsing/stdin.js";

async function readSituation(file: string): Promise<object> {
  try {
    return JSON.parse(await (file === "-" ? readStdin() : readText(createReadStream(file), file)));
  } catch (error) {
    if (error instanceof FleetmemError) throw error;
    if (systemCodeOf(error) === "ENOENT") {
      throw new FleetmemError("not_found", `There is no file at ${file}.`, "Check the path.");
    }
    throw new FleetmemError(
      "invalid_input",
      `${file === "-" ? "Standard input" : file} cannot be read as JSON: ${messageOf(error)}.`,
      'Give one object, such as {"peer": "hub", "available": false, "lastRecallEpoch": 100, "nowEpoch": 110, "policy": "DEFER"}.',
    );
  }
}

export const evaluate = command({
  summary: "Give the guard's verdict on a situation in a JSON file",
  kind: "node",
  args: {
    "<file>": {
      help: "{peer, available, lastRecallEpoch, nowEpoch, policy, toleranceSec, maxWaitSec}; - reads standard input",
      streams: true,
    },
  },
  examples: ["guard evaluate situation.json --json"],
  run: async (cli, { file }) => cli.call("guardEvaluate", await readSituation(String(file))),
  render: ({ verdict, stalenessSec, directive, digest }) =>
    table([
      ["verdict", verdict],
      ["staleness", stalenessSec === null ? "infinite" : `${stalenessSec}s`],
      ["directive", directive],
      ["digest", digest],
    ]),
});
