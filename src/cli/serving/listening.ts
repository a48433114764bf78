import { readFileSync } from "node:fs";
import { hostname, networkInterfaces } from "node:os";
import { createSecureContext } from "node:tls";
import { FleetmemError, messageOf } from "../../errors.js";
import { parseAddress } from "../../sync/transports/address.js";

export interface Certificate {
  cert: Buffer;
  key: Buffer;
}

export function readCertificate(certFile: string | undefined, keyFile: string | undefined): Certificate | undefined {
  if (certFile === undefined && keyFile === undefined) return undefined;
  const hint = "Give --tls-cert a certificate chain and --tls-key its private key, both as PEM files.";
  if (!certFile || !keyFile) throw new FleetmemError("invalid_input", "--tls-cert and --tls-key go together.", hint);
  try {
    const certificate = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
    createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw new FleetmemError("invalid_input", `The certificate cannot be used: ${messageOf(error)}.`, hint);
  }
}

/** Bridges of containers and virtual machines, which other machines cannot reach. */
const HOST_ONLY = /^(docker|br-|veth|virbr|vmnet|vboxnet|cni|podman|lxc|lxd)/;

/** Nobody can dial 0.0.0.0, so it becomes this machine's first outward address, or failing that its name. */
export function reachableUrl(listening: string, interfaces = networkInterfaces()): string {
  const address = parseAddress(listening);
  if (address.scheme === "unix" || !["0.0.0.0", "::"].includes(address.host)) return address.url;
  const outward = Object.entries(interfaces)
    .filter(([name]) => !HOST_ONLY.test(name))
    .flatMap(([, addresses]) => addresses ?? [])
    .find((found) => !found.internal && found.family === "IPv4" && !found.address.startsWith("169.254."));
  const url = new URL(address.url);
  url.hostname = outward?.address ?? hostname();
  return url.origin;
}
