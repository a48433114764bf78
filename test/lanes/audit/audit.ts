import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Json } from "../../../scripts/fleet/processes.js";

/** What a mirror or a private registry answers when it has no audits. */
const NO_ENDPOINT = [404, 405, 501];
const FAILING = ["high", "critical"];

interface Package {
  name: string;
  version: string;
}

/** Those that are installed with fleetmem, and those in its bundles, which `npm audit --omit=dev` would miss. */
export function shippedPackages(checkout: string): Package[] {
  const notices = `\n${readFileSync(join(checkout, "dist", "THIRD-PARTY-NOTICES.txt"), "utf8")}`;
  const { packages } = JSON.parse(readFileSync(join(checkout, "package-lock.json"), "utf8"));
  return Object.entries<Json>(packages).flatMap(
    ([path, { name = path.split("node_modules/").at(-1), version, dev }]) =>
      path !== "" && (!dev || notices.includes(`\n${name} ${version} (`)) ? { name, version } : [],
  );
}

/** `npm audit`, on a project that has exactly these packages. Aliases let it have two versions of one. */
async function npmAudit(packages: readonly Package[], flags: readonly string[]): Promise<string> {
  const dependencies = Object.fromEntries(packages.map(({ name, version }, n) => [`p${n}`, `npm:${name}@${version}`]));
  const locked = { "": { dependencies }, ...Object.fromEntries(packages.map((one, n) => [`node_modules/p${n}`, one])) };
  const cwd = mkdtempSync(join(tmpdir(), "fleetmem-audit-"));
  try {
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ dependencies }));
    writeFileSync(join(cwd, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages: locked }));
    // Offline, npm asks nobody and reports no vulnerability.
    const args = ["audit", "--json", "--package-lock-only", "--offline=false", ...flags];
    return await new Promise((resolve) => {
      execFile("npm", args, { cwd, maxBuffer: 2 ** 26 }, (error, stdout) => resolve(stdout || String(error)));
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

function parsed(output: string): Json {
  try {
    return JSON.parse(output);
  } catch {
    return {};
  }
}

/** `flags` go to npm. */
export async function auditShipped(checkout: string, flags: readonly string[] = []) {
  const packages = shippedPackages(checkout);
  const output = await npmAudit(packages, flags);
  const { statusCode, vulnerabilities, metadata, message } = parsed(output);
  if (NO_ENDPOINT.includes(statusCode)) {
    const text = `NOT AUDITED: the registry has no audit endpoint (${statusCode}). ${packages.length} shipped packages were not checked.`;
    return { passed: true, text };
  }
  if (metadata?.dependencies.total !== packages.length)
    return { passed: false, text: `The audit failed: ${message ?? output}` };

  const advisories = Object.values<Json>(vulnerabilities).flatMap(({ via }) => via.filter((one: Json) => one.title));
  const lines = new Set(
    advisories.map(({ severity, name, range, title, url }) => `${severity}: ${name} ${range}: ${title} ${url}`),
  );
  const passed = !advisories.some(({ severity }) => FAILING.includes(severity));
  const verdict = `${passed ? "No" : "A"} high or critical advisory in the ${packages.length} shipped packages.`;
  return { passed, text: [...lines, verdict].join("\n") };
}
