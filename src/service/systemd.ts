import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { writeWhole } from "../store/whole-file.js";
import { argvOf, type Launch, type Manager, type Service, SIGNATURE } from "./manager.js";
import { mustRun, noManager, tryRun, untilStopped } from "./run-program.js";

const unitOf = ({ name }: Service): string => `${name}.service`;

/** See systemd.syntax(7). Specifiers are expanded inside quotes too. */
const quoted = (word: string): string => `"${word.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;

/** See "Command lines" in systemd.service(5). */
function commandLine(argv: string[]): string {
  // systemd refuses a quote or a backslash in the program's own path, and does not undo "$$" there.
  const words = /["'\\$]/.test(argv[0] ?? "") ? ["/bin/sh", "-c", 'exec "$0" "$@"', ...argv] : argv;
  return words.map((word) => (/^[\w./:=-]+$/.test(word) ? word : quoted(word).replaceAll("$", "$$$$"))).join(" ");
}

function unitText(launch: Launch): string {
  const variables = Object.entries(launch.env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}\n`);
  return `# ${SIGNATURE}, which replaces it each time.
[Unit]
Description=fleetmem
# An address or a database may come up long after the login.
StartLimitIntervalSec=0

[Service]
ExecStart=${commandLine(argvOf(launch))}
${variables.join("")}Restart=always
RestartSec=5
UMask=0077

[Install]
WantedBy=default.target
`;
}

function fileOf(service: Service): string {
  const { XDG_CONFIG_HOME: config = "" } = process.env;
  return join(isAbsolute(config) ? config : join(homedir(), ".config"), "systemd", "user", unitOf(service));
}

function lingers(): boolean {
  return tryRun("loginctl", "show-user", String(process.getuid?.()), "--property=Linger").output.includes("Linger=yes");
}

export const systemd: Manager = {
  name: "systemd",
  fileOf,
  require() {
    const { ok, cause } = tryRun("systemctl", "--user", "show", "--property=Version");
    if (ok) return;
    throw noManager(
      `No systemd answers for this user: ${cause}.`,
      "Log in as this user, not through su or sudo, or run `fleetmem serve` under the supervisor that you have.",
    );
  },
  install(service, launch) {
    const file = fileOf(service);
    mkdirSync(dirname(file), { recursive: true });
    writeWhole(file, unitText(launch));
    mustRun("systemctl", "--user", "daemon-reload");
    // By its path, since the manager may have another XDG_CONFIG_HOME than this shell.
    mustRun("systemctl", "--user", "enable", file);
    mustRun("systemctl", "--user", "restart", unitOf(service));
    return lingers() ? [] : ["It stops when you log out. To run it from boot on, run `loginctl enable-linger`."];
  },
  start: (service) => mustRun("systemctl", "--user", "start", unitOf(service)),
  async stop(service) {
    // A unit that failed to load cannot be stopped, and need not be.
    const { ok, cause } = tryRun("systemctl", "--user", "stop", unitOf(service));
    if (!ok) await untilStopped(() => systemd.isRunning(service), cause);
  },
  remove(service) {
    // It fails for a unit that an interrupted install never enabled.
    tryRun("systemctl", "--user", "disable", unitOf(service));
    rmSync(fileOf(service), { force: true });
    mustRun("systemctl", "--user", "daemon-reload");
  },
  isRunning: (service) => tryRun("systemctl", "--user", "is-active", unitOf(service)).ok,
  logsOf: (service) => `journalctl --user-unit ${unitOf(service)}`,
};
