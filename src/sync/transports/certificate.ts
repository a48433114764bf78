import "reflect-metadata";
import { createPublicKey, webcrypto } from "node:crypto";
import { X509CertificateGenerator } from "@peculiar/x509";
import type { NodeKey } from "../../log/keys.js";

const ED25519 = { name: "Ed25519" };

/** A certificate of the node's own key. Dialers pin the key and ignore the dates, so clocks cannot break a link. */
export async function selfSignedCertificate(key: NodeKey): Promise<{ cert: string; key: string }> {
  const { subtle } = webcrypto;
  const pkcs8 = key.privateKey.export({ format: "der", type: "pkcs8" });
  const spki = createPublicKey(key.privateKey).export({ format: "der", type: "spki" });
  const keys = {
    privateKey: await subtle.importKey("pkcs8", pkcs8, ED25519, false, ["sign"]),
    publicKey: await subtle.importKey("spki", spki, ED25519, true, ["verify"]),
  };
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: "CN=fleetmem",
    notBefore: new Date("2020-01-01T00:00:00Z"),
    notAfter: new Date("9999-12-31T23:59:59Z"),
    signingAlgorithm: ED25519,
    keys,
  });
  return { cert: certificate.toString("pem"), key: key.toPem() };
}
