import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, onTestFinished } from "vitest";
import { findProgram, freePort } from "../../../scripts/postgres/server.js";
import { tempDir, testHome } from "../../support/processes.js";

// Runs the files in deploy/postgres. Only their ports, paths and password are replaced.

function deployed(name: string, replacements: Record<string, string> = {}) {
  let text = readFileSync(new URL(`../../../deploy/postgres/${name}`, import.meta.url), "utf8");
  for (const [old, replacement] of Object.entries(replacements)) {
    expect(text).toContain(old);
    text = text.replaceAll(old, replacement);
  }
  return text;
}

async function startNginx(dir: string, port: number, upstreams: string[]) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${dir}/${kind};`,
  );
  const config = deployed("nginx.conf", {
    "user www-data;": "daemon off;",
    "/run/": `${dir}/`,
    "/var/log/nginx/": `${dir}/`,
    "/etc/fleetmem/": `${dir}/`,
    "http {": `http { ${temporary.join(" ")}`,
    "listen 443": `listen 127.0.0.1:${port}`,
    "127.0.0.1:7451": upstreams[0],
    "127.0.0.1:7452": upstreams[1],
  });
  writeFileSync(join(dir, "nginx.conf"), config);
  const args = ["-c", join(dir, "nginx.conf"), "-e", join(dir, "error.log")];
  const nginx = spawn(findProgram("nginx", "/usr/sbin"), args, { stdio: "inherit" });
  const exited = once(nginx, "close");
  onTestFinished(async () => {
    nginx.kill();
    await exited;
  });
  // It writes its pid once it has bound its port.
  await expect.poll(() => existsSync(join(dir, "nginx.pid"))).toBe(true);
}

/** Two replicas behind nginx. Edges need `trust` in their environment. */
export async function deploy(store: string) {
  const dir = tempDir();
  const certificate = ["-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "tls.key", "-out", "tls.crt"];
  const names = ["-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", ["req", ...certificate, ...names], { cwd: dir, stdio: "pipe" });
  const port = await freePort();
  const env = parseEnv(
    deployed("relay.env", {
      "postgres://fleetmem:SECRET@127.0.0.1:5432/fleetmem": store,
      "/var/lib/fleetmem-relay": join(dir, "home"),
      "memory.example.com": `127.0.0.1:${port}`,
    }),
  );
  const hub = testHome(env, env.FLEETMEM_HOME);
  const startReplica = (peerPort = "0") => {
    const unit = deployed("fleetmem-relay@.service", { "745%i": peerPort, "746%i": "0" });
    const words = /^ExecStart=\S+ fleetmem serve (.+)$/m.exec(unit)[1].split(" ");
    return hub.serve(...words.map((word) => word.replace(/\$\{(\w+)\}/, (_, name) => env[name])));
  };
  // Together, on an empty database and an empty home.
  const replicas = await Promise.all([startReplica(), startReplica()]);
  await startNginx(
    dir,
    port,
    replicas.map(({ listen }) => new URL(listen).host),
  );
  return { hub, replicas, startReplica, trust: { NODE_EXTRA_CA_CERTS: join(dir, "tls.crt") } };
}
