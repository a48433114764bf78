import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent, request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import type { Caller } from "./call/call.js";
import type { Backend, OperationName, OutputOf } from "./catalog.js";
import { type ErrorBody, FleetmemError, isErrorCode, messageOf, systemCodeOf } from "./errors.js";
import { InFlight } from "./in-flight.js";
import { LIMITS } from "./limits.js";

function baseOf(typed: string): URL {
  const url = URL.parse(`${typed.trim().replace(/\/+$/, "")}/`);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.search) return url;
  throw new FleetmemError(
    "invalid_input",
    "FLEETMEM_URL is not the address of an API.",
    "Use the `api` that `fleetmem serve` prints, such as http://127.0.0.1:7440.",
  );
}

function bodyOf(input: unknown, caller: Caller): string {
  let body: string;
  try {
    body = JSON.stringify({ input, caller });
  } catch (error) {
    throw new FleetmemError("invalid_input", `The input is not JSON: ${messageOf(error)}.`, "Pass plain data.");
  }
  if (Buffer.byteLength(body) <= LIMITS.httpBodyBytes) return body;
  throw new FleetmemError("too_large", `The input is over ${LIMITS.httpBodyBytes} bytes.`, "Send less in one call.");
}

function jsonOrNothing(body: string): { error?: ErrorBody; toolHint?: string } | undefined {
  try {
    return JSON.parse(body) ?? undefined;
  } catch {
    return undefined;
  }
}

/** The thin client: every operation runs on another node, through its HTTP API. Nothing is stored here. */
export class Client implements Backend {
  private readonly base: URL;
  private readonly authorization: string;
  private readonly agent: HttpAgent;
  private readonly calls = new InFlight();

  constructor(url: string, token: string | undefined) {
    this.base = baseOf(url);
    if (!token || !/^[!-~]+$/.test(token.trim())) {
      throw new FleetmemError(
        "unauthenticated",
        `The API at ${this.base.origin} needs a token.`,
        "Set FLEETMEM_TOKEN to one that `fleetmem token create` made on that node.",
      );
    }
    this.authorization = `Bearer ${token.trim()}`;
    const Agent = this.base.protocol === "https:" ? HttpsAgent : HttpAgent;
    this.agent = new Agent({ keepAlive: true, timeout: LIMITS.idleConnectionMs });
  }

  call<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>> {
    return this.calls.track(this.send(name, input, caller) as Promise<OutputOf<Name>>);
  }

  async close(): Promise<void> {
    await this.calls.finished();
    this.agent.destroy();
  }

  private async send(name: OperationName, input: unknown, caller: Caller): Promise<unknown> {
    const { status, body } = await this.post(`v1/calls/${name}`, bodyOf(input, caller));
    const answer = jsonOrNothing(body);
    if (status === 200 && answer) return answer;
    if (!answer?.error || !isErrorCode(answer.error.code)) {
      throw this.unreachable(`it answered ${status}, and not as fleetmem's API does`);
    }
    const { code, message, hint, ...details } = answer.error;
    throw new FleetmemError(code, message, { text: hint, tool: answer.toolHint ?? hint }, details);
  }

  private async post(path: string, body: string): Promise<{ status: number | undefined; body: string }> {
    const headers = { authorization: this.authorization, "content-type": "application/json" };
    const options = { method: "POST", headers, agent: this.agent, timeout: LIMITS.clientCallMs };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const send = this.base.protocol === "https:" ? httpsRequest : httpRequest;
        const request = send(new URL(path, this.base), options, resolve);
        request.on("timeout", () => request.destroy(new Error(`no answer in ${LIMITS.clientCallMs / 1000} s`)));
        request.on("error", reject).end(body);
      });
      return { status: response.statusCode, body: await text(response) };
    } catch (error) {
      throw this.unreachable(messageOf(error) || systemCodeOf(error));
    }
  }

  private unreachable(cause: string): FleetmemError {
    return new FleetmemError("peer_unreachable", `Cannot use the API at ${this.base.origin}: ${cause}.`, {
      text: "Check that FLEETMEM_URL is the `api` address of a running `fleetmem serve`. A write with --key is safe to repeat.",
      tool: "The memory server is out of reach. Repeat the same call later.",
    });
  }
}
