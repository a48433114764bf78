import { FleetmemError } from "../../errors.js";
import { type Fingerprint, shortId } from "../../names.js";
import type { TransportKind } from "./address.js";

export interface Target {
  address: string;
  /** Null only while a link is being made. */
  fingerprint: Fingerprint | null;
  transport: TransportKind | null;
  /** The authorities to trust in place of the transport's own. */
  caFile?: string | null;
}

/** One socket, one request at a time. It never reconnects, so a peer that proved its key on it stays proved. */
export interface Connection {
  readonly transport: TransportKind;
  /** For pinned TLS, the key in the peer's certificate. */
  readonly certified: Fingerprint | undefined;
  isOpen(): boolean;
  /** `onReceived` is told the size of each piece of the response, as it arrives. */
  send(request: Buffer, onReceived?: (bytes: number) => void): Promise<Buffer>;
  close(): void;
}

/** Carries opaque bytes. Neither connecting nor sending keeps the process alive. */
export interface Transport {
  connect(target: Target, signal: AbortSignal): Promise<Connection>;
}

/** Answers one request. `signal` aborts if the caller goes away. */
export type PeerHandler = (request: Buffer, signal: AbortSignal) => Promise<Buffer>;

/** The hint for a peer that cannot serve now. Only a person can follow `text`, so an agent is told to go on. */
export function tryLater(text: string): { text: string; tool: string } {
  return { text, tool: "Try again later. Local reads and writes go on meanwhile." };
}

export function unreachable(address: string, cause: string): FleetmemError {
  const hint = tryLater("Check that `fleetmem serve --listen` runs there. Local reads and writes go on meanwhile.");
  return new FleetmemError("peer_unreachable", `Cannot reach ${address}: ${cause}.`, hint);
}

const MOVED = "Check the address and its DNS. If the peer has moved, run `fleetmem link move NODE URL`.";

export function impostor({ address, fingerprint }: Target, cause: string, hint = MOVED): FleetmemError {
  const expected = fingerprint ? `the node ${shortId(fingerprint)}` : "a fleetmem node";
  return new FleetmemError(
    "peer_identity_mismatch",
    `What answers at ${address} is not ${expected}: ${cause}. Nothing was sent to it.`,
    hint,
  );
}
