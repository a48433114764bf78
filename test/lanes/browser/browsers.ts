import { execFileSync } from "node:child_process";
import { type Browser, chromium, firefox } from "playwright-core";

const onPath = (name: string): string => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

/** The one that CHROMIUM names, or the one on the PATH. It can reach this machine only. */
export function launchChromium(): Promise<Browser> {
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: process.env.CHROMIUM || onPath("chromium"), args });
}

/** The same for FIREFOX. An unpatched build is driven over WebDriver BiDi. */
export function launchFirefox(): Promise<Browser> {
  const executablePath = process.env.FIREFOX || onPath("firefox-esr");
  return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs: { "network.dns.disabled": true } });
}
