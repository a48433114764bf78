import type { OutputOf } from "../../catalog.js";
import { shortId } from "../../names.js";
import { readWriteBack } from "../../workflows/transfer/formats/state-files.js";
import { calling, command } from "../command.js";
import { lines } from "../output/layout.js";
import { leaseLeft, renderTask, renderTasks } from "../output/tasks.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET, CLAIM_OPTIONS } from "../parsing/options.js";
import { allTasks } from "../steps/all-pages.js";

const ID = { "<id>": "The task's id, or a unique start of it" };

export const add = calling("taskAdd", {
  summary: "Add a task, for one agent to claim. It works offline",
  kind: "write",
  args: { "<title>": "What is to be done" },
  options: {
    "--detail <text>": { help: "What its holder needs to know", stdin: "text" },
    "--after <id>": { help: "A task that must be done first", repeats: "commas" },
    "--priority <n>": "Higher is more urgent (default: 0)",
    "--for <agent>": "The only agent that may claim it",
    "--tag <tag>": { help: "A label to claim by", field: "tags", repeats: "commas" },
    ...ALLOW_SECRET,
  },
  examples: ['task add "Migrate the orders table" --priority 2', 'task add "Drop the old column" --after 91081bc8'],
  render: (saved) => renderWritten(saved, "Added"),
});

export const list = command<OutputOf<"taskList">>({
  summary: "List tasks: the claimed, the open, then the closed",
  kind: "read",
  options: {
    "--state <state>": "Only open, claimed, done, failed or cancelled",
    "--ready": "Only those that could be claimed now",
    "--mine": "Only the unfinished ones that this agent holds, or that are for it",
    "--tag <tag>": CLAIM_OPTIONS["--tag <tag>"],
    "--limit <n>": "At most this many",
  },
  examples: ["task list", "task list --ready --tag db"],
  run: (cli, input) => (input.limit === undefined ? allTasks(cli, input) : cli.call("taskList", input)),
  render: ({ results }) => (results.length > 0 ? renderTasks(results) : "No such tasks. `fleetmem task add` adds one."),
});

export const get = calling("taskGet", {
  summary: "Show one task, with its holder or its result",
  kind: "read",
  args: ID,
  examples: ["task get 91081bc8"],
  render: renderTask,
});

export const claim = calling("taskClaim", {
  summary: "Take a task, so that no other agent works on it",
  kind: "write",
  args: { "[id]": "Default: the most urgent task that is ready" },
  options: CLAIM_OPTIONS,
  examples: ["task claim", "task claim 91081bc8 --lease 20m"],
  render: ({ task, more }) =>
    task
      ? lines(
          renderTask(task),
          "",
          `End it with \`fleetmem task done ${shortId(task.id)}\`, or keep it with \`task renew\`.`,
        )
      : `No task is ready.${more ? " Some are held, or wait for others: `fleetmem wait` says when one is." : ""}`,
});

export const renew = calling("taskRenew", {
  summary: "Extend the lease on a task that this session holds",
  kind: "write",
  args: ID,
  options: { "--lease <duration>": "From now (default: as long as the claim's)" },
  examples: ["task renew 91081bc8"],
  render: ({ id, expiresAt }) => `Renewed ${shortId(id)}: ${leaseLeft(expiresAt)}.`,
});

export const release = calling("taskRelease", {
  summary: "Give up a task, so that another agent can claim it",
  kind: "write",
  args: ID,
  examples: ["task release 91081bc8"],
  render: ({ id }) => `Released ${shortId(id)}.`,
});

export const done = command<OutputOf<"taskDone">>({
  summary: "Finish a task that this session holds",
  kind: "write",
  args: ID,
  options: {
    "--result <text>": { help: "What came of it. Recall finds this", stdin: "text" },
    "--write-back <file>": { help: "What to store with it, as for `write-back`; - for standard input", streams: true },
    ...ALLOW_SECRET,
  },
  examples: ['task done 91081bc8 --result "Migrated in 4 minutes"', "task done 91081bc8 --write-back done.json"],
  async run(cli, { writeBack: file, ...input }) {
    const writeBack = file === undefined ? undefined : await readWriteBack(file === "-" ? process.stdin : String(file));
    return cli.call("taskDone", { ...input, writeBack });
  },
  render: (saved) => lines(renderWritten(saved, "Finished"), saved.writeBack?.warnings),
});

export const fail = calling("taskFail", {
  summary: "Close a task that this session holds as failed. It is not offered again",
  kind: "write",
  args: ID,
  options: { "--reason <text>": { help: "Why", stdin: "text" }, ...ALLOW_SECRET },
  examples: ['task fail 91081bc8 --reason "The table is locked by a report"'],
  render: (saved) => renderWritten(saved, "Failed"),
});

export const cancel = calling("taskCancel", {
  summary: "Close a task that is no longer wanted",
  kind: "write",
  args: ID,
  options: { "--reason <text>": "Why", ...ALLOW_SECRET },
  examples: ["task cancel 91081bc8"],
  render: (saved) => renderWritten(saved, "Cancelled"),
});
