import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { writeWhole } from "../store/whole-file.js";
import { shellWord } from "../text.js";
import { argvOf, type Launch, type Manager, type Service, SIGNATURE } from "./manager.js";
import { mustRun, noManager, tryRun, untilStopped } from "./run-program.js";
import { element } from "./xml.js";

const labelOf = ({ name }: Service): string => `local.${name}`;
const domain = (): string => `gui/${process.getuid?.()}`;
const targetOf = (service: Service): string => `${domain()}/${labelOf(service)}`;
const fileOf = (service: Service): string => join(homedir(), "Library", "LaunchAgents", `${labelOf(service)}.plist`);
const logOf = ({ home }: Service): string => join(home, "service.log");

/** See launchd.plist(5). Without `Interactive`, launchd throttles a job's CPU and disk. The umask is decimal. */
function plistText(service: Service, launch: Launch): string {
  const words = argvOf(launch).map((word) => `\n    ${element("string", word)}`);
  const variables = Object.entries(launch.env).map(([name, value]) => element("key", name) + element("string", value));
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${SIGNATURE}, which replaces it each time. -->
<plist version="1.0">
<dict>
  <key>Label</key>${element("string", labelOf(service))}
  <key>ProgramArguments</key>
  <array>${words.join("")}
  </array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>Umask</key><integer>${0o077}</integer>
  <key>StandardOutPath</key>${element("string", logOf(service))}
  <key>StandardErrorPath</key>${element("string", logOf(service))}
</dict>
</plist>
`;
}

export const launchd: Manager = {
  name: "launchd",
  fileOf,
  require() {
    const { ok, cause } = tryRun("launchctl", "print", domain());
    if (ok) return;
    throw noManager(
      `launchd has no session for this user: ${cause}.`,
      "Log in at the Mac's screen as this user, and run it without sudo.",
    );
  },
  install(service, launch) {
    mkdirSync(dirname(fileOf(service)), { recursive: true });
    writeWhole(fileOf(service), plistText(service, launch));
    // A label that was once disabled stays so, and cannot be loaded.
    mustRun("launchctl", "enable", targetOf(service));
    launchd.start(service);
    return ["It runs while you are logged in. On a Mac that nobody sits at, turn on automatic login."];
  },
  start: (service) => mustRun("launchctl", "bootstrap", domain(), fileOf(service)),
  async stop(service) {
    const { cause } = tryRun("launchctl", "bootout", targetOf(service));
    // bootout returns before the job has gone, and until then a bootstrap fails.
    await untilStopped(() => tryRun("launchctl", "print", targetOf(service)).ok, cause);
  },
  remove: (service) => rmSync(fileOf(service), { force: true }),
  isRunning: (service) => /^\s*state = running$/m.test(tryRun("launchctl", "print", targetOf(service)).output),
  logsOf: (service) => `tail ${shellWord(logOf(service))}`,
};
