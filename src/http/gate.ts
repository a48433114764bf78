import type { Caller } from "../call/call.js";
import type { Uses } from "../call/parts.js";
import { confinedTo, narrowed, type Scope } from "../call/scope.js";
import { FleetmemError } from "../errors.js";
import { authenticate, type Token } from "../features/fleet/tokens.js";
import { LIMITS } from "../limits.js";
import { foldName } from "../names.js";
import { aboutOf, echoAbout } from "./about.js";
import type { Exchange } from "./context.js";

export function bearerOf({ env }: Exchange): string | undefined {
  return /^bearer +(\S+)$/i.exec(env.incoming.headers.authorization ?? "")?.[1];
}

/** Lets requests in: a live token, within its rate. */
export class Gate {
  private readonly buckets = new Map<string, { left: number; atMs: number }>();

  constructor(private readonly parts: Uses<"store" | "clock">) {}

  /** A request that names a subject gets its token as if it had been made for that subject, so no route can miss it. */
  admit(exchange: Exchange): Token {
    const token = this.tokenOf(exchange);
    exchange.set("token", token);
    this.spend(token);
    const about = aboutOf(exchange);
    if (about === undefined) return token;
    if (token.about !== null && token.about !== about) throw confinedTo(token.about, "Use that subject.");
    echoAbout(exchange, about);
    return { ...token, about };
  }

  /** Throws once the token is revoked or expired, so a stream asks again before each thing that it sends. */
  tokenOf(exchange: Exchange): Token {
    return authenticate(this.parts.store, bearerOf(exchange), this.parts.clock.now());
  }

  /** A bucket that holds one second's requests. */
  private spend({ id, rate: own }: Token): void {
    const rate = own ?? LIMITS.httpRequestsPerSec;
    const atMs = this.parts.clock.now();
    const last = this.buckets.get(id);
    const left = last ? Math.min(rate, last.left + (Math.max(0, atMs - last.atMs) * rate) / 1000) : rate;
    // Forgetting the buckets gives each token one more burst, and bounds the memory.
    if (!last && this.buckets.size >= LIMITS.httpRateBuckets) this.buckets.clear();
    this.buckets.set(id, { left: left < 1 ? left : left - 1, atMs });
    if (left >= 1) return;
    throw new FleetmemError(
      "rate_limited",
      `This token may make ${rate} requests a second.`,
      "Nothing was done. Wait a second, then repeat the request.",
      { retryAfterSec: 1 },
    );
  }
}

function scopeOf({ workspaces, readOnly, about, role }: Token): Scope {
  return {
    workspaces,
    sparesPersonal: workspaces === null && role !== "operator",
    readOnly,
    about: about ?? undefined,
  };
}

/** The token gives the agent and the scope. A request may confine itself further, and can never widen them. */
export function callerOf(token: Token, declared: Caller): Caller {
  if (declared.agent && foldName(declared.agent) !== token.agent) {
    throw new FleetmemError(
      "forbidden",
      `This token is for the agent "${token.agent}", and cannot act as another.`,
      "Leave the agent out, or use that agent's own token.",
    );
  }
  return { ...declared, agent: token.agent, scope: narrowed(scopeOf(token), declared.scope) };
}
