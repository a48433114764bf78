import pLimit from "p-limit";
import { asFleetmemError, FleetmemError } from "../../errors.js";
import { fingerprintOf } from "../../log/keys.js";
import type { Fingerprint } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { refuseCutOff } from "../protocol/admission.js";
import { isSealedFor, NO_CHALLENGE, PROTOCOL_VERSION, readSealed, type Sealed, seal } from "../protocol/envelope.js";
import {
  decodeRequest,
  encodeMessage,
  type Fault,
  faultOf,
  isRefusal,
  type Request,
  type Response,
  STALE_CHALLENGE,
  UNKNOWN_NODE,
} from "../protocol/messages.js";
import { answerExchange } from "./answer-exchange.js";
import { answerIntroduce, answerJoin } from "./answer-join.js";
import { answerVisitors } from "./answer-visitors.js";
import { LongPolls } from "./answer-wait.js";
import type { Host } from "./host.js";
import { newsFor } from "./news.js";
import { PeerScheduler } from "./scheduler.js";
import { Traffic, wholeFramesIn } from "./traffic.js";

type Answer = Response | { error: Fault };

/** The listening end of the protocol: bytes in, bytes out, on any transport. */
export class PeerServer {
  readonly traffic = new Traffic();
  private readonly longPolls: LongPolls;
  private readonly scheduler: PeerScheduler;
  /** Each join picks a name that no member has, so it must see the one before. */
  private readonly oneJoin = pLimit(1);

  constructor(private readonly host: Host) {
    this.longPolls = new LongPolls(host);
    this.scheduler = new PeerScheduler(host.clock);
  }

  readonly handle = async (bytes: Buffer, signal: AbortSignal): Promise<Buffer> => {
    const request = readSealed(bytes);
    if (!request)
      throw new FleetmemError("invalid_input", "That is not a fleetmem peer request.", "Use the --api port.");
    const peer = fingerprintOf(request.senderKey);
    const answer = await this.answer(peer, request, signal).catch((error) => ({
      error: faultOf(asFleetmemError(error)),
    }));
    const challenge = await this.host.challenges.issue(peer);
    const response = seal("response", this.host.key, peer, {
      answers: request.challenge,
      challenge,
      body: encodeMessage(answer),
    });
    const { refusals, bytes: counted } = this.traffic;
    if (isRefusal(answer)) refusals.set(answer.error.code, (refusals.get(answer.error.code) ?? 0) + 1);
    counted.received += bytes.length;
    counted.sent += response.length;
    return response;
  };

  close(): void {
    this.longPolls.close();
  }

  private async answer(peer: Fingerprint, sealed: Sealed, signal: AbortSignal): Promise<Answer> {
    const { host } = this;
    // A greeting gets a signed challenge and nothing else.
    if (sealed.answers === NO_CHALLENGE) return {};
    if (sealed.version !== PROTOCOL_VERSION) {
      const message = `The peer speaks protocol version ${PROTOCOL_VERSION}, not ${sealed.version}.`;
      throw new FleetmemError("peer_unreachable", message, "Upgrade fleetmem on the older node.");
    }
    if (!isSealedFor("request", host.key.fingerprint, sealed)) {
      throw new FleetmemError(
        "unauthenticated",
        "The request fails its signature.",
        "Check what stands between the nodes.",
      );
    }
    if (!(await host.challenges.spend(peer, sealed.answers))) {
      return { error: { code: STALE_CHALLENGE, message: "The challenge is used or has expired.", hint: "Try again." } };
    }

    const request = decodeRequest(sealed.body);
    this.traffic.requests[request.type]++;
    const roster = await host.roster();
    if (request.type === "join") return this.oneJoin(() => answerJoin(host, peer, request));
    if (request.type === "introduce") return answerIntroduce(host, peer, request);
    refuseCutOff(roster, peer);
    if (!roster.isAdmitted(peer)) {
      const hint = "Run `fleetmem invite` there, and `fleetmem join` here.";
      return { error: { code: UNKNOWN_NODE, message: "This node is not in the peer's roster.", hint } };
    }
    return this.serveMember(peer, roster, request, signal);
  }

  private serveMember(
    peer: Fingerprint,
    roster: Roster,
    request: Request<"exchange" | "wait" | "visitors" | "vote">,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { host, traffic } = this;
    return this.scheduler.admit(peer, request.type === "wait" ? "wait" : "exchange", async (turn): Promise<Answer> => {
      if (request.type === "visitors") return turn(false, () => answerVisitors(host, peer, roster, request));
      // It may wait for other nodes, so it takes no turn.
      if (request.type === "vote") return host.vote(peer, roster, request);
      if (request.type === "wait") {
        traffic.waiting++;
        const { changed } = await this.longPolls.answer(peer, request, roster, signal).finally(() => traffic.waiting--);
        const parts = await newsFor(host, peer, request, changed);
        traffic.frames.sent += wholeFramesIn(parts);
        return { changed, parts };
      }
      traffic.frames.received += wholeFramesIn(request.parts);
      const response = await answerExchange({ host, peer, roster, turn, signal }, request);
      traffic.frames.sent += wholeFramesIn(response.parts);
      return response;
    });
  }
}
