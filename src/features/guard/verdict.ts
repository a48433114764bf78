import * as z from "zod";
import { formatAge } from "../../calendar.js";
import type { Infer } from "../../call/shapes.js";
import { sha256Hex } from "../../log/bytes.js";

export const VERDICTS = ["PEER_AVAILABLE", "WAIT_FOR_PEER", "USE_STALE_FALLBACK", "DEFER_DECISION"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const POLICIES = ["WAIT", "FALLBACK", "DEFER"] as const;
export type Policy =
  { policy: "WAIT"; maxWaitSec: number } | { policy: "FALLBACK"; toleranceSec: number } | { policy: "DEFER" };

export interface Situation {
  peer: string;
  available: boolean;
  /** Infinite if there was no catch-up, or the clock has run backwards since. */
  stalenessSec: number;
  policy: Policy | null;
}

export function rulingShape() {
  return {
    verdict: z.enum(VERDICTS),
    /** Null is infinite. */
    stalenessSec: z.number().nullable(),
    directive: z.string(),
    digest: z.string(),
  };
}

export type Ruling = Infer<typeof rulingShape>;

export function stalenessOf(lastCatchUpSec: number | undefined, nowSec: number): number {
  return lastCatchUpSec === undefined || lastCatchUpSec > nowSec ? Infinity : nowSec - lastCatchUpSec;
}

/** As Python's `f"{seconds:.0f}"`: halves go to the even neighbour, and there is never an exponent. */
function wholeSeconds(seconds: number): string {
  const rounded = Math.round(seconds);
  return BigInt(rounded - seconds === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded).toString();
}

/** As Python's `json.dumps`, whose spacing and escapes the digests depend on. */
function pythonJson(fields: Record<string, string>): string {
  const pairs = Object.entries(fields).map(([name, value]) => `"${name}": ${JSON.stringify(value)}`);
  return `{${pairs.join(", ")}}`.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The guard: a pure function of the policy and the staleness. */
export function evaluate({ peer, available, stalenessSec, policy }: Situation): Ruling {
  const isKnown = Number.isFinite(stalenessSec);
  const rule = (verdict: Verdict, directive: string, digested: string): Ruling => ({
    verdict,
    stalenessSec: available ? 0 : isKnown ? stalenessSec : null,
    directive: directive.replace(/[\p{Cc}\u2028\u2029]+/gu, " "),
    digest: sha256Hex(digested),
  });
  if (available) {
    return rule(
      "PEER_AVAILABLE",
      `PROCEED: this read is current with ${peer}.`,
      pythonJson({ peer, status: "AVAILABLE" }),
    );
  }

  const facts = `${peer} is unreachable, and this copy is ${isKnown ? `${formatAge(stalenessSec)} old` : "of unknown age"}`;
  const defer = (why: string, reason: string): Ruling =>
    rule("DEFER_DECISION", `DEFER: ${facts}; ${why}. Put off what depends on this read.`, `${reason}:${peer}`);
  const stamp = (name: string): string => pythonJson({ peer, policy: name, staleness: wholeSeconds(stalenessSec) });
  switch (policy?.policy) {
    case "WAIT":
      return stalenessSec < policy.maxWaitSec
        ? rule("WAIT_FOR_PEER", `WAIT: ${facts}. Read again before you act.`, stamp("WAIT"))
        : defer(`the policy waits ${formatAge(policy.maxWaitSec)} at most`, "WAIT_EXCEEDED");
    case "FALLBACK":
      return stalenessSec <= policy.toleranceSec
        ? rule(
            "USE_STALE_FALLBACK",
            `PROCEED_WITH_FALLBACK: ${facts}. The read is checked again after the next catch-up.`,
            stamp("FALLBACK"),
          )
        : defer(`the policy tolerates ${formatAge(policy.toleranceSec)} at most`, "STALE_EXCEEDED");
    default:
      return defer(policy ? "the policy is to defer" : "no policy allows a stale read", "DEFAULT_DEFER");
  }
}
