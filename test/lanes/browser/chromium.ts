import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

/** The one that CHROMIUM names, or the one on the PATH. It can reach this machine only. */
export function launchChromium(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}
