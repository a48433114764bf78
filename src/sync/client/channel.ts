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
interface VerifiedConnection {
  connection: Connection;
  peer: Fingerprint;
  challenge: string;
  stopIdling?: Cancel;
}

/** One call's time limit: it aborts when the time is up, and bytes that arrive put that off. */
interface Deadline {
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
  private readonly idle: VerifiedConnection[] = [];
  private readonly inFlight = new Set<AbortController>();
  private isClosed = false;

  constructor(
    private readonly dialer: Dialer,
    readonly target: Target,
  ) {}

  /** Who answers at the address, and by which transport. For making a link. */
  identify(): Promise<{ fingerprint: Fingerprint; transport: TransportKind }> {
    return this.bounded(LIMITS.peerRequestMs, async (deadline) => {
      const verified = await this.greet(deadline);
      this.keepIdle(verified);
      return { fingerprint: verified.peer, transport: verified.connection.transport };
    });
  }

  /** `holdMs` is how long the peer was asked to hold back its answer. */
  async call<T extends RequestType>(request: Request<T> & { type: T }, holdMs = 0): Promise<Answer<T>> {
    const body = encodeMessage(request);
    try {
      return await this.bounded(holdMs + this.size.timeoutMs(body.length), (deadline) =>
        this.onSomeConnection(deadline, (verified) => this.ask(verified, request.type, body, deadline)),
      );
    } catch (error) {
      if (request.type === "exchange") this.size.failed();
      throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.inFlight) controller.abort();
    for (let verified = this.takeIdle(); verified; verified = this.takeIdle()) verified.connection.close();
  }

  private bounded<T>(timeoutMs: number, work: (deadline: Deadline) => Promise<T>): Promise<T> {
    const { address } = this.target;
    if (this.isClosed) return Promise.reject(unreachable(address, "this node is closing"));
    const controller = new AbortController();
    this.inFlight.add(controller);
    let received = 0;
    const checkAfter = (delayMs: number): Cancel => this.dialer.clock.after(delayMs, check, { background: true });
    const check = (): void => {
      if (received < LIMITS.peerProgressBytes) controller.abort();
      else cancel = checkAfter(LIMITS.peerRequestMs);
      received = 0;
    };
    let cancel = checkAfter(timeoutMs);
    return new Promise<T>((resolve, reject) => {
      controller.signal.addEventListener("abort", () => reject(unreachable(address, "it did not answer in time")));
      work({ signal: controller.signal, received: (bytes) => (received += bytes) }).then(resolve, reject);
    }).finally(() => {
      cancel();
      this.inFlight.delete(controller);
    });
  }

  /** Requests are safe to repeat, so one that fails on a kept connection is tried once more on a new one. */
  private async onSomeConnection<T>(deadline: Deadline, ask: (verified: VerifiedConnection) => Promise<T>): Promise<T> {
    const kept = this.takeIdle();
    const response = await (kept &&
      ask(kept).catch((error) => {
        kept.connection.close();
        if (deadline.signal.aborted || !(error instanceof FleetmemError) || error.code !== "peer_unreachable")
          throw error;
      }));
    return response ?? ask(await this.greet(deadline));
  }

  private async ask<T extends RequestType>(
    verified: VerifiedConnection,
    type: T,
    body: Buffer,
    deadline: Deadline,
  ): Promise<Answer<T>> {
    const send = async (): Promise<Answer<T>> => {
      const answer = await this.roundTrip(verified.connection, verified.peer, verified.challenge, body, deadline);
      verified.challenge = answer.challenge;
      if (type === "exchange") this.size.carried(Math.max(body.length, answer.body.length), answer.tookMs);
      return decodeResponse(type, answer.body);
    };
    let response = await send();
    if (isRefusal(response) && response.error.code === STALE_CHALLENGE) response = await send();
    this.keepIdle(verified);
    return response;
  }

  private async greet(deadline: Deadline): Promise<VerifiedConnection> {
    const connection = await this.dialer.transport.connect(this.target, deadline.signal);
    const expected = this.target.fingerprint ?? connection.certified ?? null;
    const greeted = await this.roundTrip(connection, expected, NO_CHALLENGE, Buffer.alloc(0), deadline);
    this.roundTripMs = greeted.tookMs;
    return { connection, peer: greeted.peer, challenge: greeted.challenge };
  }

  private async roundTrip(
    connection: Connection,
    expected: Fingerprint | null,
    answers: string,
    body: Buffer,
    { signal, received }: Deadline,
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

  private keepIdle(verified: VerifiedConnection): void {
    const drop = (): void => {
      if (this.idle.includes(verified)) this.idle.splice(this.idle.indexOf(verified), 1);
      verified.connection.close();
    };
    if (this.isClosed) {
      drop();
      return;
    }
    verified.stopIdling = this.dialer.clock.after(LIMITS.idleConnectionMs, drop, { background: true });
    this.idle.push(verified);
  }

  private takeIdle(): VerifiedConnection | undefined {
    const verified = this.idle.pop();
    verified?.stopIdling?.();
    return !verified || verified.connection.isOpen() ? verified : this.takeIdle();
  }
}
