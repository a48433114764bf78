import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { sha256Hex } from "../log/bytes.js";
import { durableNode, durableProgram } from "../setup/program.js";
import { createHome, locateHome } from "../store/home.js";
import { asOutputError, writeWhole } from "../store/whole-file.js";
import { launchd } from "./launchd.js";
import { argvOf, type Launch, type Manager, type Service, SIGNATURE } from "./manager.js";
import { systemd } from "./systemd.js";
import { taskScheduler } from "./task-scheduler.js";
import { tryServe } from "./trial.js";

export interface InstallOptions {
  home: string | undefined;
  /** The running command's script. */
  script: string;
  /** The flags of `serve`, with absolute paths. */
  flags: string[];
  /** An exported key. It is used once, so the service does not depend on that file. */
  recover?: string | undefined;
  store?: string | undefined;
}

export interface ServiceStatus {
  manager: Manager["name"];
  name: string;
  home: string;
  installed: boolean;
  running: boolean;
  /** What the manager starts. It holds no secret. */
  command: string[] | null;
  /** The names of the variables that `serve` is given. */
  variables: string[];
  files: string[];
  logs: string | null;
  notes: string[];
}

/** What `serve` reads from its environment, which a service does not inherit. Any of these may hold a secret. */
const PRIVATE = /^(FLEETMEM_(STORE|EMBEDDINGS_KEY|LOG_LEVEL)|PG[A-Z_]+)$/;
/** No definition can carry these as text. */
const UNWRITABLE = /[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]/u;

const recordFile = ({ home }: Service): string => join(home, "service.json");
const preloadFile = ({ home }: Service): string => join(home, "service-env.cjs");

export function systemManager(): Manager {
  return process.platform === "darwin" ? launchd : process.platform === "win32" ? taskScheduler : systemd;
}

/** Also for a path whose end does not exist yet. */
function realPath(path: string): string {
  return existsSync(path) || dirname(path) === path
    ? realpathSync(path)
    : join(realPath(dirname(path)), basename(path));
}

/** The name follows from the home, however it is spelled, so that each home has one service. */
function serviceOf(given: string | undefined): Service {
  const home = locateHome(given).dir;
  const real = realPath(home);
  if (real === realPath(locateHome(undefined).dir)) return { name: "fleetmem", home };
  const words =
    basename(real)
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  return {
    name: ["fleetmem", words.join("-").slice(0, 24), sha256Hex(real).slice(0, 8)].filter(Boolean).join("-"),
    home,
  };
}

function readRecord(service: Service): { command: string[]; script: string; variables: string[] } | undefined {
  const words = z.array(z.string());
  try {
    return z
      .object({ command: words, script: z.string(), variables: words })
      .parse(JSON.parse(readFileSync(recordFile(service), "utf8")));
  } catch {
    // It only describes the service, which works without it.
    return undefined;
  }
}

/** Throws for a definition of that name which someone else wrote. */
function isInstalled(manager: Manager, service: Service): boolean {
  const file = manager.fileOf(service);
  if (!existsSync(file)) return false;
  const bytes = readFileSync(file);
  if (bytes.includes(SIGNATURE) || bytes.includes(SIGNATURE, 0, "utf16le")) return true;
  throw new FleetmemError(
    "invalid_input",
    `${file} was not written by \`fleetmem service install\`.`,
    `Manage it with ${manager.name}, or stop it and move the file away first. Nothing was changed.`,
  );
}

export function serviceStatus(home: string | undefined, manager = systemManager()): ServiceStatus {
  const service = serviceOf(home);
  const installed = isInstalled(manager, service);
  if (installed) manager.require();
  const record = installed ? readRecord(service) : undefined;
  const gone = record && [record.command[0] ?? "", record.script].find((file) => !existsSync(file));
  return {
    manager: manager.name,
    ...service,
    installed,
    running: installed && manager.isRunning(service),
    command: record?.command ?? null,
    variables: record?.variables ?? [],
    files: [manager.fileOf(service), recordFile(service), preloadFile(service)].filter((file) => existsSync(file)),
    logs: installed ? manager.logsOf(service) : null,
    notes: gone
      ? [`${gone} is gone, as after an upgrade. Run \`fleetmem service install\` again, with its flags.`]
      : [],
  };
}

function privateVariables(store: string | undefined): Record<string, string> {
  const given = Object.entries({ ...process.env, FLEETMEM_STORE: store });
  const isUsed = (name: string): boolean => PRIVATE.test(name) && (store !== undefined || !name.startsWith("PG"));
  return Object.fromEntries(given.flatMap(([name, value]) => (value && isUsed(name) ? [[name, value]] : [])));
}

function requireWritable(launch: Launch): void {
  const word = [...argvOf(launch), ...Object.values(launch.env)].find((one) => UNWRITABLE.test(one));
  if (word === undefined) return;
  throw new FleetmemError(
    "invalid_input",
    `${JSON.stringify(word)} has a control character, which a service's definition cannot hold.`,
    "Use a path or a value without one. Nothing was changed.",
  );
}

function writeFiles(service: Service, launch: Launch, variables: Record<string, string>): void {
  // Not in the definition or the arguments: other users can ask the manager, or list the processes.
  if (launch.preload) writeWhole(launch.preload, `Object.assign(process.env, ${JSON.stringify(variables)});\n`);
  else rmSync(preloadFile(service), { force: true });
  const names = Object.keys({ ...variables, ...launch.env }).sort();
  const record = { command: argvOf(launch), script: launch.words[0], variables: names };
  writeWhole(recordFile(service), `${JSON.stringify(record, null, 2)}\n`);
}

/** Installs or replaces the home's service. Flags that `serve` refuses leave an earlier service as it was. */
export async function installService(options: InstallOptions, manager = systemManager()): Promise<ServiceStatus> {
  const service = serviceOf(options.home);
  const program = durableProgram(options.script, service.home);
  const variables = privateVariables(options.store);
  const { NODE_EXTRA_CA_CERTS: certificates } = process.env;
  const launch: Launch = {
    node: durableNode(),
    preload: Object.keys(variables).length > 0 ? preloadFile(service) : undefined,
    words: [program.script, "serve", "--home", service.home, ...options.flags],
    env: certificates ? { NODE_EXTRA_CA_CERTS: resolve(certificates) } : {},
  };
  requireWritable(launch);
  manager.require();
  const before = serviceStatus(options.home, manager);
  if (before.variables.includes("FLEETMEM_STORE") && options.store === undefined) {
    throw new FleetmemError(
      "invalid_input",
      "This service is a hub on PostgreSQL. Without --store it would answer as that hub from another database.",
      "Give --store again, or run `fleetmem service remove` first. Nothing was changed.",
    );
  }
  createHome(locateHome(service.home));
  program.install();

  if (before.installed) await manager.stop(service);
  const recover = options.recover === undefined ? [] : ["--recover", options.recover];
  const failure = await tryServe(launch.node, [...launch.words, ...recover], { ...process.env, ...variables });
  // A database server that is down may come up, and the manager keeps trying.
  const mayPass = options.store !== undefined && failure?.code === "storage_failed";
  if (failure && !mayPass) {
    if (before.running) manager.start(service);
    const outcome = before.installed ? "The service keeps its earlier flags." : "No service was installed.";
    const clash = /already in use/.test(failure.message) ? " Each home needs its own --api and --listen." : "";
    throw new FleetmemError(failure.code, failure.message, `${failure.hint}${clash} ${outcome}`, failure.details);
  }

  let advice: string[];
  try {
    writeFiles(service, launch, variables);
    advice = manager.install(service, launch);
  } catch (error) {
    throw asOutputError(error, manager.fileOf(service));
  }
  const status = serviceStatus(options.home, manager);
  const dropped = before.variables.filter((name) => !status.variables.includes(name));
  const notes = [
    failure && `\`serve\` cannot start yet, and will be tried again and again. ${failure.message}`,
    dropped.length > 0 && `The service no longer gets ${dropped.join(", ")}, which this shell does not set.`,
    ...advice,
  ];
  return { ...status, notes: notes.filter((note) => typeof note === "string") };
}

export async function removeService(
  home: string | undefined,
  manager = systemManager(),
): Promise<ServiceStatus & { removed: string[] }> {
  const service = serviceOf(home);
  const { installed, files } = serviceStatus(home, manager);
  if (installed) {
    await manager.stop(service);
    manager.remove(service);
  }
  for (const file of [preloadFile(service), recordFile(service)]) rmSync(file, { force: true });
  return { ...serviceStatus(home, manager), removed: files };
}
