import { setFlagsFromString } from "node:v8";
import { FleetmemError } from "../../errors.js";
import { recoverIdentity } from "../../features/maintenance/key-backup.js";
import { locateHome } from "../../store/home.js";
import { parseAddress } from "../../sync/transports/address.js";
import type { Cli } from "../cli.js";
import { resumed } from "./last-serve.js";
import { readCertificate } from "./listening.js";
import { serveLog } from "./log.js";
import { serveNode } from "./node.js";
import type { ServeOptions } from "./options.js";

/** Under load V8 would grow its young generation by some 25 MB, and the rest to four times what is live. */
function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=50");
  // The code cache is saved at exit, and is valid only under the flags with which a process starts.
  process.prependOnceListener("exit", () =>
    setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=0"),
  );
}

/** Checks the flags, then serves the home's node or, given a database, a replica of a hub on PostgreSQL. */
export async function serveUntilStopped(cli: Cli, given: ServeOptions): Promise<void> {
  const options = given.resume ? resumed(locateHome(cli.home), given) : given;
  if (cli.caller.local) throw new FleetmemError("invalid_input", "Serving needs the network.", "Drop --local.");
  if (options.advertise !== undefined && options.listen === undefined) {
    throw new FleetmemError("invalid_input", "--advertise names a peer port, and none is open.", "Add --listen.");
  }
  const advertise = options.advertise === undefined ? undefined : parseAddress(options.advertise).url;
  const tls = readCertificate(options.tlsCert, options.tlsKey);
  const log = serveLog(options.logLevel);
  keepHeapSmall();
  if (options.recover !== undefined) recoverIdentity(locateHome(cli.home), options.recover);
  const checked = { ...options, advertise, tls, log };
  return cli.store ? (await import("./relay.js")).serveRelay(cli, cli.store, checked) : serveNode(cli, checked);
}
