import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { launchd } from "../../src/service/launchd.js";
import { installService, removeService, serviceStatus } from "../../src/service/service.js";
import { systemd } from "../../src/service/systemd.js";
import { taskScheduler } from "../../src/service/task-scheduler.js";
import { as, failure, testNode } from "../support/nodes.js";
import { CLI, run, tempDir } from "../support/processes.js";

const ODD = `Dana's "50%" %h %PATH% $HOME <a&b> ; é\\`;
const API = ["--api", "127.0.0.1:0"];

/** Each stand-in notes its arguments, and keeps in a file whether the service runs. `$0.fails` holds a pattern. */
const STAND_IN = `#!/bin/sh
echo "$*" >> "$0.calls"
[ -f "$0.fails" ] && read pattern < "$0.fails" && case "$*" in $pattern) echo "It is refused." >&2; exit 1;; esac
state=stopped; [ -f "$0.state" ] && read state < "$0.state"
case "$*" in
  *" restart "*|*" start "*|/Run*) echo running > "$0.state";;
  bootstrap*) [ $state = stopped ] || exit 5; echo running > "$0.state";;
  bootout*) echo ending > "$0.state";;
  *" stop "*|/End*) echo stopped > "$0.state";;
  *is-active*) [ $state = running ];;
  "print gui/"*/*) [ $state = stopped ] && exit 113; [ $state = ending ] && echo stopped > "$0.state"; echo "state = $state";;
  /Query*/V*) [ $state = running ] && echo '"Wird ausgeführt","267009"' || echo '"Bereit","267014"';;
  /Create*) PATH=/usr/bin:/bin; [ -f "$0.admin" ] || ! LC_ALL=C tr -cd A-Z0-9 < "$5" | grep -q S4U;;
esac
`;

/** A user's folder and a PATH that holds nothing but a stand-in for one manager. */
function machine(program?: string) {
  const root = fs.realpathSync(tempDir());
  const [user, bin] = [join(root, "user"), join(root, "bin")];
  for (const dir of [user, bin]) fs.mkdirSync(dir);
  const standIn = join(bin, program ?? "none");
  if (program) fs.writeFileSync(standIn, STAND_IN, { mode: 0o755 });
  const env = { HOME: user, PATH: bin, XDG_CONFIG_HOME: undefined, NODE_EXTRA_CA_CERTS: undefined };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    root,
    user,
    standIn,
    cli: (args: string[], more = {}) => run(["service", ...args], { cwd: root, env: { ...env, ...more } }),
    calls: () => fs.readFileSync(`${standIn}.calls`, "utf8"),
  };
}

const unescapeXml = (text: string) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** The words that each manager would start, by the rules in its manual. What it would expand becomes EXPANDED. */
const READERS = {
  systemd(file: string) {
    const line = /^ExecStart=(.*)$/m.exec(fs.readFileSync(file, "utf8"))[1];
    return line
      .match(/"(\\.|[^"\\])*"|\S+/g)
      .map((word) => word.replace(/^"(.*)"$/, "$1").replace(/\\(.)/g, "$1"))
      .map((word) => word.replace(/([%$])(.?)/g, (_, sign, next) => (sign === next ? sign : "EXPANDED")));
  },
  launchd(file: string) {
    const list = /<array>(.*)<\/array>/s.exec(fs.readFileSync(file, "utf8"))[1];
    return [...list.matchAll(/<string>([^<]*)<\/string>/g)].map(([, word]) => unescapeXml(word));
  },
  schtasks(file: string) {
    const [, command, rest] = /<Command>([^<]*)<.*<Arguments>([^<]*)</s.exec(fs.readFileSync(file, "utf16le"));
    const line = unescapeXml(`${command} ${rest}`).replace(/%\w+%/g, "EXPANDED");
    const unquote = (_, slashes: string) => "\\".repeat(slashes.length >> 1) + (slashes.length % 2 ? '"' : "");
    return line.match(/"(\\.|[^"\\])*"|\S+/g).map((word) => word.replace(/(\\*)"/g, unquote));
  },
};

/** Starts the words as a manager would: from another folder, with none of the shell's variables. */
async function firstLineOf([program, ...words]: string[]) {
  const child = spawn(program, words, { cwd: "/", env: {} });
  const closed = once(child, "close");
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  await Promise.race([once(child.stdout, "data"), closed]);
  child.kill();
  await closed;
  return output;
}

test.each([
  ["systemctl", systemd, ODD],
  ["launchctl", launchd, ODD],
  ["schtasks", taskScheduler, ODD],
  ["schtasks", taskScheduler, 'a "b" & c\\'],
])("under %s the written command starts serve, and is updated and removed", async (program, manager, folder) => {
  const { root } = machine(program);
  const home = join(root, folder);
  const install = (...flags: string[]) => installService({ home, script: CLI, flags: [...API, ...flags] }, manager);
  await install();
  vi.stubEnv("FLEETMEM_LOG_LEVEL", "silent");
  const { name, files, running } = await install("--listen", "http://127.0.0.1:0");
  expect(running).toBe(true);
  const output = await firstLineOf(READERS[manager.name](files[0]));
  expect(output).toMatch(/fleetmem is ready: API on \S+, peers on http:/);
  expect(output).toContain(`Its data is in ${home}.`);
  expect(output).not.toContain('"serving"');

  expect(await removeService(home, manager)).toMatchObject({ removed: files, installed: false, files: [] });
  expect(manager.isRunning({ name, home })).toBe(false);
  expect(fs.existsSync(join(home, "fleetmem.db"))).toBe(true);
});

test("Windows gets a task that runs from boot only from an administrator", async () => {
  const { standIn } = machine("schtasks");
  const install = () => installService({ home: undefined, script: CLI, flags: API }, taskScheduler);
  const { notes, files } = await install();
  expect(notes).toEqual([expect.stringContaining("administrator")]);
  expect(fs.readFileSync(files[0], "utf16le")).toMatch(/<LogonTrigger>.*InteractiveToken/s);
  fs.writeFileSync(`${standIn}.admin`, "");
  expect((await install()).notes).toEqual([]);
  expect(fs.readFileSync(files[0], "utf16le")).toMatch(/<BootTrigger.*S4U/s);
});

const onLinux = test.runIf(process.platform === "linux");

onLinux("the command says what it wrote and what is left to do, and gives each home one service", async () => {
  const { root, user, cli, calls } = machine("systemctl");
  const unit = join(user, ".config/systemd/user/fleetmem.service");
  const { stdout } = await cli(["install", ...API]);
  for (const part of [unit, "loginctl enable-linger", "journalctl"]) expect(stdout).toContain(part);
  expect(calls()).toContain(`--user daemon-reload\n--user enable ${unit}\n--user restart fleetmem.service\n`);

  const lost = testNode();
  await as(lost).keyExport({ file: join(root, "hub.key") });
  const flags = ["--home", "work", "--recover", "hub.key", "--listen", "unix:peers.sock", ...API];
  const { json } = await cli(["install", ...flags, "--allow-host", "a", "--allow-host", "b", "--json"]);
  expect(json.name).toMatch(/^fleetmem-work-\w{8}$/);
  expect(json.command.slice(2).join(" ")).toBe(
    `serve --home ${root}/work --api 127.0.0.1:0 --allow-host a --allow-host b --listen unix://${root}/peers.sock`,
  );
  expect(testNode({ home: json.home }).parts.key.fingerprint).toBe(lost.parts.key.fingerprint);

  fs.symlinkSync(json.home, join(root, "link"));
  expect((await cli(["status", "--home", "link", "--json"])).json).toMatchObject({ name: json.name, running: true });
  expect((await cli(["remove", "--home", "work"])).stdout).toContain("memories are kept");
  expect(fs.readdirSync(dirname(unit))).toEqual(["fleetmem.service"]);
});

onLinux("secrets reach serve through a private file, and are never shown", async () => {
  const { root, cli } = machine("systemctl");
  const store = `postgres://fleetmem:hunter2@/memory?host=${root}/no-server`;
  const secrets = { FLEETMEM_EMBEDDINGS_KEY: "sk-hunter2", PGPASSWORD: "hunter2" };
  const installed = await cli(["install", "--store", store, "--listen", "127.0.0.1:0", ...API, "--json"], secrets);
  expect(installed.stdout + installed.stderr).not.toContain("hunter2");
  const { files, variables, notes } = installed.json;
  expect(variables).toEqual(expect.arrayContaining(["FLEETMEM_STORE", ...Object.keys(secrets)]));
  expect(notes[0]).toMatch(/cannot start yet/);
  const holders = files.filter((file) => fs.readFileSync(file, "utf8").includes("hunter2"));
  expect(holders).toEqual([expect.stringMatching(/service-env\.cjs$/)]);
  expect(fs.statSync(holders[0]).mode & 0o077).toBe(0);
  expect(await firstLineOf(READERS.systemd(files[0]))).toContain("postgres://localhost/memory");

  const options = { home: undefined, script: CLI, flags: ["--listen", "127.0.0.1:0", ...API] };
  expect(await failure(installService(options, systemd))).toMatchObject({ hint: expect.stringContaining("--store") });
  const again = await installService({ ...options, store }, systemd);
  expect(again.notes[1]).toMatch(/no longer gets FLEETMEM_EMBEDDINGS_KEY, PGPASSWORD/);
  await removeService(undefined, systemd);
  expect(fs.existsSync(holders[0])).toBe(false);
});

test("flags that serve refuses leave the earlier service running", async () => {
  machine("systemctl");
  const install = (...flags: string[]) => installService({ home: undefined, script: CLI, flags }, systemd);
  const before = await install(...API);
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  expect(await failure(install("--api", `127.0.0.1:${taken.address().port}`))).toMatchObject({
    message: expect.stringContaining("already in use"),
    hint: expect.stringContaining("keeps its earlier flags"),
  });
  expect(await failure(install("--allow-host", "a\nExecStartPre=b"))).toMatchObject({ code: "invalid_input" });
  expect(serviceStatus(undefined, systemd)).toEqual({ ...before, notes: [] });
});

test.each([systemd, launchd, taskScheduler])("without $name, nothing is written", async (manager) => {
  const { user } = machine();
  expect(await failure(installService({ home: undefined, script: CLI, flags: API }, manager))).toMatchObject({
    code: "service_failed",
    reason: "no_manager",
    hint: expect.stringContaining("In a container"),
  });
  expect(await removeService(undefined, manager)).toMatchObject({ installed: false, removed: [] });
  expect(fs.readdirSync(user)).toEqual([]);
});

test("a manager's refusal is passed on, and a unit that the user wrote is left alone", async () => {
  const { standIn } = machine("systemctl");
  const install = () => failure(installService({ home: undefined, script: CLI, flags: API }, systemd));
  fs.writeFileSync(`${standIn}.fails`, "*enable*\n");
  expect(await install()).toMatchObject({ code: "service_failed", message: expect.stringContaining("It is refused") });
  const [unit] = serviceStatus(undefined, systemd).files;
  fs.writeFileSync(unit, "[Service]\n");
  expect(await install()).toMatchObject({ message: expect.stringContaining("was not written by") });
  expect(await failure(removeService(undefined, systemd))).toMatchObject({ code: "invalid_input" });
  expect(fs.readFileSync(unit, "utf8")).toBe("[Service]\n");
});
