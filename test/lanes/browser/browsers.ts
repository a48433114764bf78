import { execFileSync } from "node:child_process";
import { type Browser, chromium, firefox } from "playwright-core";

const onPath = (name: string): string => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

/** The one that CHROMIUM names, or the one on the PATH. It can reach this machine only. */
export function launchChromium(): Promise<Browser> {
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: process.env.CHROMIUM || onPath("chromium"), args });
}

/** The same for FIREFOX, over WebDriver BiDi. Playwright is pinned, since 1.66 sends a command that the ESR lacks. */
export function launchFirefox(): Promise<Browser> {
  const executablePath = process.env.FIREFOX || onPath("firefox-esr");
  return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs: { "network.dns.disabled": true } });
}
