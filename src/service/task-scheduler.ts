import { rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { argvOf, type Launch, type Manager, type Service, SIGNATURE } from "./manager.js";
import { mustRun, noManager, tryRun, untilStopped } from "./run-program.js";
import { element } from "./xml.js";

// A Windows service needs an administrator and a program made for it. A scheduled task needs neither.

const fileOf = ({ home }: Service): string => join(home, "service.xml");

function account(): string {
  const { USERDOMAIN: domain } = process.env;
  return domain ? `${domain}\\${userInfo().username}` : userInfo().username;
}

/** Tasks of all users share one list. */
const taskOf = ({ name }: Service): string => `${name}-${userInfo().username.replace(/[^\p{L}\d.-]/gu, "_")}`;

/** As the C runtime splits a command line: backslashes are special only before a quote. */
function quoted(word: string): string {
  return /^[^\s"]+$/.test(word) ? word : `"${word.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, "$1$1")}"`;
}

/** Task Scheduler expands %NAME% and has no escape for it, so such words travel as JavaScript strings. */
function argumentsOf(launch: Launch): string {
  const plain = argvOf(launch).slice(1);
  if (!plain.some((word) => word.includes("%"))) return plain.map(quoted).join(" ");
  const literal = (value: unknown): string => JSON.stringify(value).replaceAll("%", "\\u0025");
  const preload = launch.preload ? `require(${literal(launch.preload)});` : "";
  return `-e ${quoted(`${preload}process.argv.push(...${literal(launch.words)});require(process.argv[1])`)}`;
}

/** `S4U` runs from boot and shows no window, but only an administrator can register it. */
type Logon = "S4U" | "InteractiveToken";

/** The trigger that repeats starts it again if it has ended. The defaults would end it on battery, or after 3 days. */
function taskText(launch: Launch, logon: Logon): string {
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>${SIGNATURE}, which replaces it each time.</Description></RegistrationInfo>
  <Triggers>
    ${logon === "S4U" ? "<BootTrigger/>" : `<LogonTrigger>${element("UserId", account())}</LogonTrigger>`}
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="user">
      ${element("UserId", account())}
      <LogonType>${logon}</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="user">
    <Exec>
      ${element("Command", quoted(launch.node))}
      ${element("Arguments", argumentsOf(launch))}
    </Exec>
  </Actions>
</Task>
`;
}

/** The state is translated. The last result is not: "is running", or "refused" for a start while it runs. */
const RUNNING = /"(Running|267009|-2147020576)"/;

export const taskScheduler: Manager = {
  name: "schtasks",
  fileOf,
  require() {
    const { ok, cause } = tryRun("schtasks", "/Query", "/?");
    if (!ok) throw noManager(`Task Scheduler cannot be used: ${cause}.`, "Run `fleetmem serve` some other way.");
  },
  install(service, launch) {
    const create = ["/Create", "/TN", taskOf(service), "/XML", fileOf(service), "/F"];
    const write = (logon: Logon): void => writeFileSync(fileOf(service), `\ufeff${taskText(launch, logon)}`, "utf16le");
    write("S4U");
    const isFromBoot = tryRun("schtasks", ...create).ok;
    if (!isFromBoot) {
      write("InteractiveToken");
      mustRun("schtasks", ...create);
    }
    mustRun("schtasks", "/Run", "/TN", taskOf(service));
    const advice = "To run it from boot on, without a window, install it again from an administrator's terminal.";
    return isFromBoot ? [] : [`It runs in a console window while you are logged in. ${advice}`];
  },
  start(service) {
    mustRun("schtasks", "/Change", "/TN", taskOf(service), "/ENABLE");
    mustRun("schtasks", "/Run", "/TN", taskOf(service));
  },
  async stop(service) {
    if (!tryRun("schtasks", "/Query", "/TN", taskOf(service)).ok) return;
    // Otherwise its trigger would start it again within a minute.
    mustRun("schtasks", "/Change", "/TN", taskOf(service), "/DISABLE");
    const { cause } = tryRun("schtasks", "/End", "/TN", taskOf(service));
    await untilStopped(() => taskScheduler.isRunning(service), cause);
  },
  remove(service) {
    if (tryRun("schtasks", "/Query", "/TN", taskOf(service)).ok)
      mustRun("schtasks", "/Delete", "/TN", taskOf(service), "/F");
    rmSync(fileOf(service), { force: true });
  },
  isRunning: (service) => RUNNING.test(tryRun("schtasks", "/Query", "/TN", taskOf(service), "/V", "/FO", "CSV").output),
  logsOf: () => null,
};
