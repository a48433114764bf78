import { ERROR_CODES } from "../../errors.js";
import { command } from "../command.js";
import { plural } from "../output/layout.js";
import { CLAIM_OPTIONS } from "../parsing/options.js";
import { TaskWorker, type Work, type Worked } from "../steps/task-worker.js";

function exitCodeOf({ state, confirmed }: Worked): number {
  if (state === "lost") return ERROR_CODES.lease_lost.exit;
  return state !== "done" ? 1 : confirmed ? 0 : ERROR_CODES.quorum_not_met.exit;
}

export const run = command<{ results: Worked[] }>({
  summary: "Claim a task, run a command for it, and finish it by the command's exit code",
  kind: "node",
  args: { "<command...>": "After `--`. It finds the task in FLEETMEM_TASK, and what it prints becomes the result" },
  options: {
    "--loop": "Go on until no task is left that could become ready",
    "--watch": "Go on until stopped, and wait for new tasks",
    ...CLAIM_OPTIONS,
  },
  examples: [
    "task run --agent worker --workspace ops --loop -- ./job.sh",
    "task run --watch --tag db -- python job.py",
  ],
  async run(cli, { loop, watch, ...given }) {
    const until = watch ? "stopped" : loop ? "drained" : "one";
    await cli.backend({ worker: !cli.caller.local });
    return { results: await new TaskWorker(cli, { ...(given as Omit<Work, "until">), until }).run() };
  },
  render({ results }, { loop, watch }, cli) {
    const count = (state: Worked["state"]): number => results.filter((one) => one.state === state).length;
    // Standard output is the command's.
    if (results.length === 0 && !watch) cli.out.note("No task is ready. To wait for new ones, add --watch.");
    else if (loop || watch) cli.out.note(`${plural(count("done"), "task")} done, ${count("failed")} failed.`);
    return "";
  },
  exitCode: ({ results: [only] }, { loop, watch }) => (only && !loop && !watch ? exitCodeOf(only) : 0),
});
