import { setTimeout as pause } from "node:timers/promises";
import { ERROR_CODES, FleetmemError } from "../../errors.js";
import type { Status } from "../../workflows/status/operations.js";
import type { Cli } from "../cli.js";
import { command } from "../command.js";
import { lagOf, renderStatus } from "../output/status.js";

const WATCH_MS = 1000;

type Checked = Status & { caughtUp: boolean; problems: string[] };

/** The status alone tells of the last exchange, however old. Any read first makes a bounded one, if no worker does. */
async function check(cli: Cli): Promise<Checked> {
  await cli.call("workspaceList");
  const status = await cli.call("status");
  const problems = lagOf(status);
  return { ...status, caughtUp: problems.length === 0, problems };
}

/** Shows each change until a signal comes, the reader leaves, or `isDone`. Returns the last status shown. */
async function watch(cli: Cli, isDone: (status: Checked) => boolean): Promise<Checked> {
  const { out } = cli;
  const signal = cli.stopSignal();
  const redraws = process.stdout.isTTY && !out.isJson;
  for (let shown = ""; ; ) {
    const status = await check(cli);
    // Times of last contact move all the while. On a screen they tick; in a log they are no news.
    const news = JSON.stringify(status, (key, value) => (/^(lastS.+At|clockLeadSec)$/.test(key) ? undefined : value));
    if (redraws) await out.write("\x1b[H\x1b[J");
    if (redraws || news !== shown) out.isJson ? out.json(status) : out.print(`${renderStatus(status)}\n\n`);
    shown = news;
    if (isDone(status)) return status;
    await pause(WATCH_MS, undefined, { signal }).catch(() => {});
    if (signal.aborted || out.isClosed) return status;
  }
}

export const status = command({
  summary: "Show this node's links, lag and workspaces",
  kind: "node",
  options: {
    "--check": "Try the links first, and exit with 6 unless this node is caught up",
    "--watch": "Keep showing it; with --check, until it is caught up; with --json, one line for each change",
  },
  examples: ["status", "status --watch", "status --check && ./deploy.sh"],
  async run(cli, input): Promise<Status | undefined> {
    if (!input.watch) return input.check ? check(cli) : cli.call("status");
    const last = await watch(cli, ({ caughtUp }) => caughtUp && input.check === true);
    if (input.check && !last.caughtUp) {
      throw new FleetmemError("peer_unreachable", last.problems.join(" "), "`fleetmem status` has the details.");
    }
    return undefined;
  },
  render: renderStatus,
  exitCode: (result, input) => (input.check && lagOf(result).length > 0 ? ERROR_CODES.peer_unreachable.exit : 0),
});
