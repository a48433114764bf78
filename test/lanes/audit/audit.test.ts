// The real npm and this checkout's packages, against a registry on loopback.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../support/nodes.js";
import { auditShipped, shippedPackages } from "./audit.js";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));

/** `answer` gets the versions that npm asks about, by name. Without one, the connection is dropped. */
async function auditWith(answer: (asked: Record<string, string[]>) => [status: number, body: unknown] | undefined) {
  const server = createServer(async (request, response) => {
    const sent = await buffer(request);
    if (request.method !== "POST") return response.writeHead(404).end("{}");
    const [status, body] = answer(JSON.parse(`${request.headers["content-encoding"] ? gunzipSync(sent) : sent}`)) ?? [];
    if (!status) return response.destroy();
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const registry = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const quiet = ["--noproxy=127.0.0.1", "--fetch-retries=0", "--no-update-notifier", `--cache=${tempDir()}`];
  return auditShipped(".", [`--registry=${registry}`, ...quiet]);
}

test("shipped are the installed packages and the bundled ones, and not the tools", () => {
  const names = shippedPackages(".").map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["better-sqlite3", "pg-protocol", "hono", "preact", "@peculiar/x509"]));
  for (const tool of ["vitest", "typescript", "esbuild", "fleetmem"]) expect(names).not.toContain(tool);
});

test.each([
  ["hono", "high", false],
  ["pg", "critical", false],
  ["hono", "moderate", true],
  ["vitest", "critical", true],
])("an advisory on %s that is %s passes: %s", async (name, severity, passed) => {
  const { version } = packages[`node_modules/${name}`];
  const advisory = { id: 1, url: "https://example.com/1", title: "A flaw", severity, vulnerable_versions: version };
  const result = await auditWith((asked) => [200, asked[name]?.includes(version) ? { [name]: [advisory] } : {}]);
  expect(result.passed).toBe(passed);
  expect(result.text.includes(`${severity}: ${name} ${version}: A flaw`)).toBe(name !== "vitest");
});

test.each([404, 405])("a registry that answers %i has no audits, which is said and passes", async (status) => {
  expect(await auditWith(() => [status, {}])).toEqual({ passed: true, text: expect.stringMatching(/^NOT AUDITED/) });
});

test.each([
  ["refuses", [401, {}]],
  ["is failing", [503, {}]],
  ["answers with a web page", [200, "<html>Sign in</html>"]],
  ["drops the connection", undefined],
])("a registry that %s fails the audit", async (_, answer: [number, unknown]) => {
  expect(await auditWith(() => answer)).toEqual({ passed: false, text: expect.stringMatching(/^The audit failed/) });
});
