import type { Cancel, Clock, Random } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { fingerprintOf, type NodeKey } from "../log/keys.js";
import { type Fingerprint, shortId } from "../names.js";
import type { TransportKind } from "./address.js";
import { CHALLENGE_BYTES, isSealedFor, NO_CHALLENGE, readSealed, seal } from "./envelope.js";
import {
  decodeResponse,
  encodeMessage,
  type Fault,
  isRefusal,
  type Request,
  type RequestType,
  type Response,
  STALE_CHALLENGE,
} from "./messages.js";
import { type Connection, impostor, type Target, type Transport, unreachable } from "./transport.js";

export interface Dialer {
  key: NodeKey;
  clock: Clock;
  random: Random;
  transport: Transport;
}

/** A connection on which the peer has proved its key. */
interface Line {
  connection: Connection;
  peer: Fingerprint;
  challenge: string;
  stopIdling?: Cancel;
}

/**
 * Signed requests to one pinned peer. Every new connection starts with a greeting that holds no data, so whatever
 * cannot prove the key gets nothing, on any transport.
 */
export class Channel {
  private readonly idle: Line[] = [];
  private readonly inFlight = new Set<AbortController>();
  private isClosed = false;

  constructor(
    private readonly dialer: Dialer,
    readonly target: Target,
  ) {}

  /** Who answers at the address, and by which transport. For making a link. */
  identify(): Promise<{ fingerprint: Fingerprint; transport: TransportKind }> {
    return this.bounded(LIMITS.peerRequestMs, async (signal) => {
      const line = await this.greet(signal);
      this.rest(line);
      return { fingerprint: line.peer, transport: line.connection.transport };
    });
  }

  /** Requests are safe to repeat, so one that fails on a kept connection is tried once more on a new one. */
  call<T extends RequestType>(
    request: Request<T> & { type: T },
    timeoutMs: number = LIMITS.peerRequestMs,
  ): Promise<Response<T> | { error: Fault }> {
    const body = encodeMessage(request as Request);
    return this.bounded(timeoutMs, async (signal) => {
      const ask = async (line: Line): Promise<Response<T> | { error: Fault }> => {
        let response = decodeResponse(request.type, await this.send(line, body, signal));
        if (isRefusal(response) && response.error.code === STALE_CHALLENGE) {
          response = decodeResponse(request.type, await this.send(line, body, signal));
        }
        this.rest(line);
        return response;
      };
      const kept = this.takeIdle();
      const response = await (kept &&
        ask(kept).catch((error) => {
          kept.connection.close();
          if (signal.aborted || !(error instanceof FleetmemError) || error.code !== "peer_unreachable") throw error;
        }));
      return response ?? ask(await this.greet(signal));
    });
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.inFlight) controller.abort();
    for (let line = this.takeIdle(); line; line = this.takeIdle()) line.connection.close();
  }

  private bounded<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { address } = this.target;
    if (this.isClosed) return Promise.reject(unreachable(address, "this node is closing"));
    const controller = new AbortController();
    this.inFlight.add(controller);
    const cancel = this.dialer.clock.after(timeoutMs, () => controller.abort(), { background: true });
    return new Promise<T>((resolve, reject) => {
      controller.signal.addEventListener("abort", () => reject(unreachable(address, "it did not answer in time")));
      work(controller.signal).then(resolve, reject);
    }).finally(() => {
      cancel();
      this.inFlight.delete(controller);
    });
  }

  private async greet(signal: AbortSignal): Promise<Line> {
    const connection = await this.dialer.transport.connect(this.target, signal);
    const expected = this.target.fingerprint ?? connection.certified ?? null;
    const { peer, challenge } = await this.roundTrip(connection, expected, NO_CHALLENGE, Buffer.alloc(0), signal);
    return { connection, peer, challenge };
  }

  private async send(line: Line, body: Buffer, signal: AbortSignal): Promise<Buffer> {
    const response = await this.roundTrip(line.connection, line.peer, line.challenge, body, signal);
    line.challenge = response.challenge;
    return response.body;
  }

  private async roundTrip(
    connection: Connection,
    expected: Fingerprint | null,
    answers: string,
    body: Buffer,
    signal: AbortSignal,
  ): Promise<{ peer: Fingerprint; challenge: string; body: Buffer }> {
    const { key, random } = this.dialer;
    const challenge = random(CHALLENGE_BYTES).toString("hex");
    const hangUp = (): void => connection.close();
    signal.addEventListener("abort", hangUp);
    try {
      signal.throwIfAborted();
      const request = seal("request", key, answers === NO_CHALLENGE ? null : expected, { answers, challenge, body });
      const response = readSealed(await connection.send(request));
      if (!response) throw impostor(this.target, "it does not speak fleetmem's protocol");
      const peer = fingerprintOf(response.senderKey);
      if (expected && peer !== expected) throw impostor(this.target, `it has the key ${shortId(peer)}`);
      if (response.answers !== challenge || !isSealedFor("response", key.fingerprint, response)) {
        throw impostor(this.target, "it cannot sign with that key");
      }
      return { peer, challenge: response.challenge, body: response.body };
    } catch (error) {
      hangUp();
      throw error;
    } finally {
      signal.removeEventListener("abort", hangUp);
    }
  }

  private rest(line: Line): void {
    const drop = (): void => {
      if (this.idle.includes(line)) this.idle.splice(this.idle.indexOf(line), 1);
      line.connection.close();
    };
    if (this.isClosed) {
      drop();
      return;
    }
    line.stopIdling = this.dialer.clock.after(LIMITS.idleConnectionMs, drop, { background: true });
    this.idle.push(line);
  }

  private takeIdle(): Line | undefined {
    const line = this.idle.pop();
    line?.stopIdling?.();
    return !line || line.connection.isOpen() ? line : this.takeIdle();
  }
}
