import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { FleetmemError, messageOf } from "../../errors.js";

/** The PEM in the file that `sync.ca` names. */
export function readAuthorities(file: string): string {
  try {
    const pem = readFileSync(file, "utf8");
    new X509Certificate(pem);
    return pem;
  } catch (error) {
    const hint = "Give `fleetmem config set sync.ca` a PEM file with the authority's certificate, or none.";
    throw new FleetmemError("invalid_input", `${file} cannot be used as a certificate: ${messageOf(error)}.`, hint);
  }
}
