import { resolve } from "node:path";
import { Option } from "commander";
import type { ServiceStatus } from "../../service/service.js";
import { parseAddress } from "../../sync/transports/address.js";
import { shellWord } from "../../text.js";
import { command } from "../command.js";
import { indent, lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { type Input, isPath } from "../parsing/declaration.js";
import { serve } from "./serve.js";

const services = () => import("../../service/service.js");

/** The flags as they were typed, except that a service starts in another folder and so needs absolute paths. */
function serveFlags(input: Input): string[] {
  return Object.keys(serve.options ?? {}).flatMap((usage) => {
    const option = new Option(usage);
    const flag = String(option.long);
    return [input[option.attributeName()] ?? []].flat().flatMap((value) => {
      if (typeof value === "boolean") return value === option.negate ? [] : [flag];
      return [flag, isPath(usage) ? resolve(value) : /^unix:/i.test(value) ? parseAddress(value).url : value];
    });
  });
}

function details({ command, variables, files, logs, notes }: ServiceStatus): string {
  const rows = [
    ...(command ? [["Command", command.map(shellWord).join(" ")]] : []),
    ...(variables.length > 0 ? [["Variables", variables.join(", ")]] : []),
    ...files.map((file) => ["File", file]),
    ...(logs ? [["Log", logs]] : []),
  ];
  return lines(indent(table(rows)), notes.map(style.yellow));
}

export const install = command<ServiceStatus>({
  summary: "Keep `serve` running as this user, under systemd, launchd or Task Scheduler",
  kind: "node",
  options: { ...serve.options },
  examples: [
    "service install",
    "service install --listen 0.0.0.0:7441",
    "service install --home ~/work-memory --api 127.0.0.1:7450",
  ],
  run: async ({ home, store }, { recover, ...input }) =>
    (await services()).installService({
      home,
      store,
      script: process.argv[1] ?? "",
      flags: serveFlags(input),
      recover: recover === undefined ? undefined : String(recover),
    }),
  render: (result) =>
    lines(
      style.bold(`Installed ${result.name} under ${result.manager}, and started it.`),
      details(result),
      "`fleetmem service status` shows whether it runs.",
    ),
});

export const status = command<ServiceStatus>({
  summary: "Show whether this home's service is installed and running",
  kind: "node",
  examples: ["service status"],
  run: async (cli) => (await services()).serviceStatus(cli.home),
  render(result) {
    const { name, home, manager, installed, running } = result;
    if (!installed) return `${home} has no service. \`fleetmem service install\` adds one.`;
    const state = running ? style.green("is running") : style.red("is installed, but not running,");
    return lines(`${name} ${state} under ${manager}.`, details(result));
  },
});

export const remove = command<ServiceStatus & { removed: string[] }>({
  summary: "Stop this home's service and take it away",
  kind: "node",
  examples: ["service remove"],
  run: async (cli) => (await services()).removeService(cli.home),
  render: ({ name, home, removed }) =>
    removed.length === 0
      ? `${home} has no service.`
      : lines(`Stopped and removed ${name}. Your memories are kept.`, removed.map(indent)),
});
