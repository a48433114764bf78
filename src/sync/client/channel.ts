import type { Cancel, Clock, Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { fingerprintOf, type NodeKey } from "../../log/keys.js";
import { type Fingerprint, shortId } from "../../names.js";
import { CHALLENGE_BYTES, isSealedFor, NO_CHALLENGE, readSealed, seal } from "../protocol/envelope.js";
import { MessageSize } from "../protocol/message-size.js";
import {
  decodeResponse,
  encodeMessage,
  type Fault,
  isRefusal,
  type Request,
  type RequestType,
  type Response,
  STALE_CHALLENGE,
} from "../protocol/messages.js";
import type { TransportKind } from "../transports/address.js";
import { type Connection, impostor, type Target, type Transport, unreachable } from "../transports/transport.js";

export interface Dialer {
  key: NodeKey;
  clock: Clock;
  random: Random;
  transport: Transport;
}

type Answer<T extends RequestType> = Response<T> | { error: Fault };

/** A connection on which the peer has proved its key. */
interface Line {
  connection: Connection;
  peer: Fingerprint;
  challenge: string;
  stopIdling?: Cancel;
}

/** One call's time limit: it aborts when the time is up, and bytes that arrive put that off. */
interface Watch {
  signal: AbortSignal;
  received(bytes: number): void;
}

/**
 * Signed requests to one pinned peer. Every new connection starts with a greeting that holds no data, so whatever
 * cannot prove the key gets nothing, on any transport.
 */
export class Channel {
  readonly size = new MessageSize();
  /** As the last greeting measured it. */
  roundTripMs: number | undefined;
  private readonly idle: Line[] = [];
  private readonly inFlight = new Set<AbortController>();
  private isClosed = false;

  constructor(
    private readonly dialer: Dialer,
    readonly target: Target,
  ) {}

  /** Who answers at the address, and by which transport. For making a link. */
  identify(): Promise<{ fingerprint: Fingerprint; transport: TransportKind }> {
    return this.bounded(LIMITS.peerRequestMs, async (watch) => {
      const line = await this.greet(watch);
      this.rest(line);
      return { fingerprint: line.peer, transport: line.connection.transport };
    });
  }

  /** `holdMs` is how long the peer was asked to hold back its answer. */
  async call<T extends RequestType>(request: Request<T> & { type: T }, holdMs = 0): Promise<Answer<T>> {
    const body = encodeMessage(request as Request);
    try {
      return await this.bounded(holdMs + this.size.timeoutMs(body.length), (watch) =>
        this.onSomeLine(watch, (line) => this.ask(line, request.type, body, watch)),
      );
    } catch (error) {
      if (request.type === "exchange") this.size.failed();
      throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.inFlight) controller.abort();
    for (let line = this.takeIdle(); line; line = this.takeIdle()) line.connection.close();
  }

  private bounded<T>(timeoutMs: number, work: (watch: Watch) => Promise<T>): Promise<T> {
    const { address } = this.target;
    if (this.isClosed) return Promise.reject(unreachable(address, "this node is closing"));
    const controller = new AbortController();
    this.inFlight.add(controller);
    let received = 0;
    const lookAfter = (delayMs: number): Cancel => this.dialer.clock.after(delayMs, look, { background: true });
    const look = (): void => {
      if (received < LIMITS.peerProgressBytes) controller.abort();
      else cancel = lookAfter(LIMITS.peerRequestMs);
      received = 0;
    };
    let cancel = lookAfter(timeoutMs);
    return new Promise<T>((resolve, reject) => {
      controller.signal.addEventListener("abort", () => reject(unreachable(address, "it did not answer in time")));
      work({ signal: controller.signal, received: (bytes) => (received += bytes) }).then(resolve, reject);
    }).finally(() => {
      cancel();
      this.inFlight.delete(controller);
    });
  }

  /** Requests are safe to repeat, so one that fails on a kept connection is tried once more on a new one. */
  private async onSomeLine<T>(watch: Watch, ask: (line: Line) => Promise<T>): Promise<T> {
    const kept = this.takeIdle();
    const response = await (kept &&
      ask(kept).catch((error) => {
        kept.connection.close();
        if (watch.signal.aborted || !(error instanceof FleetmemError) || error.code !== "peer_unreachable") throw error;
      }));
    return response ?? ask(await this.greet(watch));
  }

  private async ask<T extends RequestType>(line: Line, type: T, body: Buffer, watch: Watch): Promise<Answer<T>> {
    const send = async (): Promise<Answer<T>> => {
      const answer = await this.roundTrip(line.connection, line.peer, line.challenge, body, watch);
      line.challenge = answer.challenge;
      if (type === "exchange") this.size.carried(Math.max(body.length, answer.body.length), answer.tookMs);
      return decodeResponse(type, answer.body);
    };
    let response = await send();
    if (isRefusal(response) && response.error.code === STALE_CHALLENGE) response = await send();
    this.rest(line);
    return response;
  }

  private async greet(watch: Watch): Promise<Line> {
    const connection = await this.dialer.transport.connect(this.target, watch.signal);
    const expected = this.target.fingerprint ?? connection.certified ?? null;
    const greeted = await this.roundTrip(connection, expected, NO_CHALLENGE, Buffer.alloc(0), watch);
    this.roundTripMs = greeted.tookMs;
    return { connection, peer: greeted.peer, challenge: greeted.challenge };
  }

  private async roundTrip(
    connection: Connection,
    expected: Fingerprint | null,
    answers: string,
    body: Buffer,
    { signal, received }: Watch,
  ): Promise<{ peer: Fingerprint; challenge: string; body: Buffer; tookMs: number }> {
    const { key, random, clock } = this.dialer;
    const startedAt = clock.now();
    const challenge = random(CHALLENGE_BYTES).toString("hex");
    const hangUp = (): void => connection.close();
    signal.addEventListener("abort", hangUp);
    try {
      signal.throwIfAborted();
      const request = seal("request", key, answers === NO_CHALLENGE ? null : expected, { answers, challenge, body });
      const response = readSealed(await connection.send(request, received));
      if (!response) throw impostor(this.target, "it does not speak fleetmem's protocol");
      const peer = fingerprintOf(response.senderKey);
      if (expected && peer !== expected) throw impostor(this.target, `it has the key ${shortId(peer)}`);
      if (response.answers !== challenge || !isSealedFor("response", key.fingerprint, response)) {
        throw impostor(this.target, "it cannot sign with that key");
      }
      return { peer, challenge: response.challenge, body: response.body, tookMs: Math.abs(clock.now() - startedAt) };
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
