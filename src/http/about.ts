import { isUtf8 } from "node:buffer";
import { confiningSubject } from "../call/scope.js";
import { FleetmemError } from "../errors.js";
import type { Exchange } from "./context.js";

export const ABOUT_HEADER = "Fleetmem-About";
const NAME = ABOUT_HEADER.toLowerCase();

/** Node reads each byte of a header as one character. Undefined unless they are UTF-8, percent-encoded or not. */
function decoded(value: string): string | undefined {
  const bytes = Buffer.from(value, "latin1");
  try {
    return isUtf8(bytes) ? decodeURIComponent(bytes.toString()) : undefined;
  } catch {
    return undefined;
  }
}

/** The subject that a request confines itself to, if it does. */
export function aboutOf({ env: { incoming } }: Exchange): string | undefined {
  if (incoming.headers[NAME] === undefined) return undefined;
  const [value = "", ...others] = incoming.headersDistinct[NAME] ?? [];
  if (others.length > 0) {
    throw new FleetmemError("invalid_input", `The request has several ${ABOUT_HEADER} headers.`, "Send one.");
  }
  const subject = decoded(value);
  if (subject !== undefined) return confiningSubject(subject, ABOUT_HEADER);
  throw new FleetmemError(
    "invalid_input",
    `${ABOUT_HEADER} is not percent-encoded UTF-8.`,
    "Encode the subject as encodeURIComponent does.",
  );
}

/** Lets a caller tell that the header was honoured: an older server, or a proxy that drops it, gives no echo. */
export function echoAbout({ env }: Exchange, about: string): void {
  env.outgoing.setHeader(ABOUT_HEADER, encodeURIComponent(about));
}
