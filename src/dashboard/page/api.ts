import type { InputOf, OperationName, OutputOf } from "../../catalog.js";
import type { ErrorBody } from "../../errors.js";

export interface Session {
  token: string;
  agent: string;
  readOnly: boolean;
  /** A hub on PostgreSQL has no records to show. */
  fleetOnly?: boolean;
}

export class ApiError extends Error {
  constructor(readonly body: Pick<ErrorBody, "message" | "hint"> & { code: string }) {
    super(body.message);
  }
}

// Not a cookie: a browser sends those with other sites' requests, and to every other port of the same host.
const STORAGE_KEY = "fleetmem.session";
export const SIGNED_OUT = "fleetmem:signed-out";
const TIMEOUT_MS = 20_000;

let skewMs = 0;

/** The node's time, which may not be this machine's. */
export function now(): number {
  return Date.now() + skewMs;
}

export function savedSession(): Session | undefined {
  return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "null") ?? undefined;
}

function dropSession(): void {
  localStorage.removeItem(STORAGE_KEY);
  dispatchEvent(new Event(SIGNED_OUT));
}

/** Paths are relative, so that a proxy may serve the node under a prefix. */
export async function send(path: string, init: RequestInit = {}, token = savedSession()?.token): Promise<Response> {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS), ...init, headers }).catch(() => {
    const hint = "Start it with `fleetmem serve`. This page keeps trying.";
    throw new ApiError({ code: "offline", message: "The node does not answer.", hint });
  });
  const leadMs = Date.parse(response.headers.get("date") ?? "") - Date.now();
  // The header has whole seconds, so a small difference says nothing.
  skewMs = Math.abs(leadMs) > 2000 ? leadMs : 0;
  if (response.ok) return response;
  if (response.status === 401 && token === savedSession()?.token) dropSession();
  const unreadable = { code: "internal", message: `The answer was HTTP ${response.status}.`, hint: "Try again." };
  throw new ApiError((await response.json().catch(() => ({}))).error ?? unreadable);
}

export async function call<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  caller: { workspace?: string | undefined; agent?: string | undefined } = {},
): Promise<OutputOf<Name>> {
  // Verifying reads the whole log, and takes as long as that does.
  const unlimited = name === "verify" ? { signal: null } : {};
  return (
    await send(`v1/calls/${name}`, { method: "POST", body: JSON.stringify({ input, caller }), ...unlimited })
  ).json();
}

export async function signIn(code: string): Promise<void> {
  const response = await send("v1/session", { method: "POST" }, code);
  const earlier = savedSession();
  localStorage.setItem(STORAGE_KEY, await response.text());
  // Nothing could end it later. It may have run out already.
  if (earlier) await send("v1/session", { method: "DELETE" }, earlier.token).catch(() => {});
}

export async function signOut(): Promise<void> {
  sessionStorage.clear();
  await send("v1/session", { method: "DELETE" }).finally(dropSession);
}
