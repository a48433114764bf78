import { writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../../../test/support/nodes.js";
import { reachableUrl, readCertificate } from "./listening.js";

const ipv4 = (address: string, internal = false) => [{ address, family: "IPv4", internal }];
const INWARD = { lo: ipv4("127.0.0.1", true), docker0: ipv4("172.17.0.1"), eth1: ipv4("169.254.3.3") };

test("a port on all addresses is advertised at one that another machine can dial", () => {
  const interfaces = { ...INWARD, eth0: ipv4("192.0.2.7") };
  expect(reachableUrl("https://0.0.0.0:7441", interfaces)).toBe("https://192.0.2.7:7441");
  expect(reachableUrl("http://[::]:7441", interfaces)).toBe("http://192.0.2.7:7441");
  expect(reachableUrl("https://0.0.0.0:7441", INWARD)).toBe(`https://${hostname().toLowerCase()}:7441`);
});

test("any other address is advertised as it is", () => {
  for (const url of ["https://127.0.0.1:7441", "unix:///run/fleetmem.sock"]) expect(reachableUrl(url)).toBe(url);
});

test("a certificate that is not PEM is refused before any port opens", () => {
  const file = join(tempDir(), "cert.pem");
  writeFileSync(file, "x");
  expect(() => readCertificate(file, file)).toThrow(/cannot be used/);
});
