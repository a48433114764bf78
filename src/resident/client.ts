import { accessSync, constants } from "node:fs";
import { connect } from "node:net";
import type { Backend } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import { parseJsonOr } from "../json.js";
import { LIMITS } from "../limits.js";
import type { Home } from "../store/home.js";
import type { Address } from "./address.js";
import { type Answer, conditionsOf, isForResident, type Request } from "./protocol.js";

function ask(socketPath: string, request: Request, patienceMs: number): Promise<Answer | undefined> {
  return new Promise((resolve) => {
    const socket = connect(socketPath);
    const chunks: Buffer[] = [];
    const end = (): void => {
      clearTimeout(timer);
      socket.destroy();
      resolve(parseJsonOr(Buffer.concat(chunks).toString()) as Answer | undefined);
    };
    let timer = setTimeout(end, LIMITS.residentAcceptMs);
    socket.on("error", end).on("end", end);
    socket.on("data", (chunk: Buffer) => {
      if (chunks.push(chunk) > 1) return;
      clearTimeout(timer);
      timer = setTimeout(end, patienceMs);
    });
    socket.write(`${JSON.stringify(request)}\n`);
  });
}

function resultOf(answer: Answer): unknown {
  if ("result" in answer) return answer.result;
  const { code, message, hint, ...details } = answer.error;
  throw new FleetmemError(code, message, { text: hint, tool: answer.toolHint }, details);
}

/** A sandbox may let a command read the home and no more. */
function mayWrite(home: Home): boolean {
  try {
    accessSync(home.databaseFile, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Has the home's resident make the calls that it can, which saves opening a node. `open` is for the others. */
export function throughResident(
  home: Home,
  address: Address,
  open: () => Promise<Backend>,
  patienceMs: number = LIMITS.clientCallMs,
): Backend {
  const conditions = conditionsOf(address.home);
  const isAllowed = mayWrite(home);
  let own: Promise<Backend> | undefined;
  return {
    async call(name, input, caller) {
      if (isAllowed && !own && isForResident(name, input)) {
        const request = { conditions, untilMs: Date.now() + LIMITS.residentAcceptMs, name, input, caller };
        const answer = await ask(address.socket, request, patienceMs);
        if (answer) return resultOf(answer) as never;
      }
      own ??= open();
      return (await own).call(name, input, caller);
    },
    close: async () => (await own?.catch(() => undefined))?.close(),
  };
}
