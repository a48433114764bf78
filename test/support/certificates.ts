import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A throwaway certificate authority, and a certificate from it for localhost and 127.0.0.1, all in PEM. */
export async function testCertificates() {
  const newKeys = () => webcrypto.subtle.generateKey(P256, true, ["sign", "verify"]);
  const [authority, server] = [await newKeys(), await newKeys()];
  const common = {
    signingAlgorithm: P256,
    notBefore: new Date(Date.now() - 3_600_000),
    notAfter: new Date(Date.now() + 86_400_000),
  };
  const extensions = [new x509.BasicConstraintsExtension(true, undefined, true)];
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: "CN=Test CA",
    keys: authority,
    extensions,
  });
  const names = new x509.SubjectAlternativeNameExtension([
    { type: "dns", value: "localhost" },
    { type: "ip", value: "127.0.0.1" },
  ]);
  const cert = await x509.X509CertificateGenerator.create({
    ...common,
    ...{
      subject: "CN=localhost",
      issuer: ca.subject,
      publicKey: server.publicKey,
      signingKey: authority.privateKey,
      extensions: [names],
    },
  });
  const key = KeyObject.from(server.privateKey).export({ format: "pem", type: "pkcs8" }).toString();
  return { ca: ca.toString("pem"), cert: cert.toString("pem"), key };
}
