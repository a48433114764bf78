import type { Log } from "../../monitoring/log.js";
import type { Certificate } from "./listening.js";

/** The flags of `serve`, as they were typed. */
export interface ServeOptions {
  api?: string;
  allowHost?: string[];
  listen?: string;
  advertise?: string;
  quorumWrites?: string;
  quorumPeers?: string[];
  logLevel?: string;
  recover?: string;
  resume?: boolean;
  tlsCert?: string;
  tlsKey?: string;
}

/** The flags, with what was made of them when they were checked. */
export interface CheckedOptions extends ServeOptions {
  tls: Certificate | undefined;
  log: Log;
}
