/** Every error code, with the exit code and HTTP status that it has on all surfaces. */
export const ERROR_CODES = {
  internal: { exit: 1, status: 500 },
  storage_failed: { exit: 1, status: 500 },
  verify_failed: { exit: 1, status: 500 },
  service_failed: { exit: 1, status: 500 },
  invalid_input: { exit: 2, status: 400 },
  identity_required: { exit: 2, status: 400 },
  secret_detected: { exit: 2, status: 400 },
  too_large: { exit: 2, status: 413 },
  not_found: { exit: 3, status: 404 },
  unauthenticated: { exit: 4, status: 401 },
  forbidden: { exit: 4, status: 403 },
  not_owner: { exit: 4, status: 403 },
  peer_identity_mismatch: { exit: 4, status: 403 },
  stale_base: { exit: 5, status: 409 },
  key_reused: { exit: 5, status: 409 },
  already_claimed: { exit: 5, status: 409 },
  task_closed: { exit: 5, status: 409 },
  lease_lost: { exit: 5, status: 409 },
  quorum_not_met: { exit: 6, status: 503 },
  peer_unreachable: { exit: 6, status: 503 },
  rate_limited: { exit: 6, status: 429 },
  wait_for_peer: { exit: 7, status: 503 },
  decision_deferred: { exit: 7, status: 503 },
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

/** The next step. Where it is a shell command, `tool` says the same to a model that only has MCP tools. */
export type Hint = string | { text: string; tool: string };

export interface ErrorBody {
  code: ErrorCode;
  message: string;
  hint: string;
  [detail: string]: unknown;
}

export class FleetmemError extends Error {
  override readonly name = "FleetmemError";
  readonly code: ErrorCode;
  readonly hint: string;
  readonly toolHint: string;
  /** Fields that belong to the code, such as the current `version` for `stale_base`. Also set on the error itself. */
  readonly details: Readonly<Record<string, unknown>>;

  constructor(code: ErrorCode, message: string, hint: Hint, details: Record<string, unknown> = {}) {
    super(message);
    Object.assign(this, details);
    this.code = code;
    this.hint = typeof hint === "string" ? hint : hint.text;
    this.toolHint = typeof hint === "string" ? hint : hint.tool;
    this.details = details;
  }

  toJSON(): ErrorBody {
    return { ...this.details, code: this.code, message: this.message, hint: this.hint };
  }
}

export function isErrorCode(code: unknown): code is ErrorCode {
  return typeof code === "string" && Object.hasOwn(ERROR_CODES, code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and SQLite put on their errors, or "" when there is none. */
export function systemCodeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : "";
}

export function asFleetmemError(error: unknown): FleetmemError {
  if (error instanceof FleetmemError) return error;
  const wrapped = new FleetmemError("internal", messageOf(error), "This is a bug in fleetmem. Please report it.");
  wrapped.cause = error;
  return wrapped;
}

/** For what our own code guarantees. What users and peers send gets a FleetmemError instead. */
export function invariant(condition: unknown, claim: string): asserts condition {
  if (!condition) throw new Error(`Invariant broken: ${claim}`);
}
