import { createHash } from "node:crypto";
import { LIMITS } from "../../../limits.js";
import { decodeFrame, type Frame } from "../../../log/frame.js";
import { EMPTY_CHAIN, nextChain } from "../../../log/ids.js";
import { fingerprintOf, isSignedBy } from "../../../log/keys.js";
import { type Chain, type Fingerprint, isSystemLog, shortId, type Workspace } from "../../../names.js";
import type { CheckedLog } from "../../../roster/frame-check.js";
import { Roster } from "../../../roster/roster.js";
import { BUNDLE_FORMAT, type BundleLine, encodeLine, lineSchema, sealedMessage, startSchema } from "./bundle-format.js";
import { faultOfFrame } from "./frame-fault.js";
import type { Problems } from "./problems.js";

/** What a bundle says of itself. Anyone can found a fleet, so compare `fleet` with the one that you expect. */
export interface BundleOrigin {
  fleet: string;
  node: string;
  createdAt: string;
  frames: number;
}

export type Bytes = AsyncIterable<Buffer> | Iterable<Buffer>;
export type FrameVisitor = (frame: Frame, origin: BundleOrigin) => void;

/** Stops the reading: nothing after this point can be made sense of. */
class Malformed extends Error {}

const NEWLINE = 0x0a;

/** Each line with its line break. */
async function* linesIn(bytes: Bytes): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1;
      const piece = chunk.subarray(start, end || undefined);
      pieces.push(piece);
      start += piece.length;
      size += piece.length;
      if (size > LIMITS.bundleLineBytes) throw new Malformed("is too long");
      if (!end) break;
      yield Buffer.concat(pieces);
      pieces = [];
      size = 0;
    }
  }
  if (size > 0) throw new Malformed("is cut short");
}

function jsonOf(line: Buffer): unknown {
  try {
    return JSON.parse(line.toString());
  } catch {
    return undefined;
  }
}

class BundleCheck {
  readonly origin: BundleOrigin;
  isSealed = false;
  private readonly publicKey: Buffer;
  private readonly roster: Roster;
  private readonly digest = createHash("sha256");
  private log: (CheckedLog & { position: number; chain: Chain }) | undefined;

  constructor(
    first: Buffer,
    private readonly problems: Problems,
    private readonly visit: FrameVisitor,
  ) {
    const start = startSchema.safeParse(jsonOf(first)).data;
    if (!start) throw new Malformed("is not the start of an audit bundle");
    if (start.format !== BUNDLE_FORMAT)
      throw new Malformed(`names format ${start.format}, which needs a newer fleetmem`);
    this.publicKey = Buffer.from(start.publicKey, "hex");
    this.roster = new Roster(start.fleet as Fingerprint);
    this.origin = { fleet: start.fleet, node: fingerprintOf(this.publicKey), createdAt: start.createdAt, frames: 0 };
    this.digest.update(first);
  }

  take(bytes: Buffer): void {
    const line = lineSchema.safeParse(jsonOf(bytes)).data;
    if (!line) throw new Malformed("is malformed");
    const isInLog = line.type === "frame" || line.type === "head";
    if (this.isSealed || isInLog !== (this.log !== undefined)) throw new Malformed("is out of place");
    if (line.type === "seal") this.checkSeal(line, bytes);
    else this.digest.update(bytes);
    if (line.type === "frame") this.checkFrame(line);
    if (line.type === "log") {
      const workspace = line.workspace as Workspace;
      // A roster that called itself local would need no grants.
      this.log = { workspace, local: line.local && !isSystemLog(workspace), position: 0, chain: EMPTY_CHAIN };
    }
    if (line.type === "head") {
      if (line.position !== this.log?.position || line.chain !== this.log.chain) {
        this.report("The frames do not lead to the log's head: some were removed, added, altered or moved.");
      }
      this.log = undefined;
    }
  }

  private report(message: string): void {
    this.problems.add("bundle", this.log?.workspace ?? null, message);
  }

  private checkFrame(line: BundleLine & { type: "frame" }): void {
    const frame = decodeFrame(Buffer.from(line.bytes, "base64"));
    if (!frame || !this.log) throw new Malformed("is not a frame");
    const bodies = line.bodies?.map((body) => (body === null ? null : Buffer.from(body, "base64"))) ?? [];
    this.log.position++;
    this.log.chain = nextChain(this.log.chain, frame.id);
    this.origin.frames++;
    const fault = faultOfFrame({ frame, bodies }, this.log, this.roster);
    if (fault) this.report(`Frame ${shortId(frame.id)}, at position ${this.log.position}, ${fault}.`);
    else this.visit(frame, this.origin);
  }

  private checkSeal(line: BundleLine & { type: "seal" }, bytes: Buffer): void {
    this.isSealed = true;
    // The seal cannot sign its own line, so that line has one spelling.
    const isSigned = isSignedBy(
      this.publicKey,
      sealedMessage(this.digest.digest()),
      Buffer.from(line.signature, "hex"),
    );
    if (!isSigned || bytes.toString() !== encodeLine(line))
      this.report("The bundle was altered after its node signed it.");
    if (this.roster.accessOf(fingerprintOf(this.publicKey)).length === 0) {
      this.report(`The bundle was signed by ${shortId(this.origin.node)}, which is not in its fleet's roster.`);
    }
  }
}

/** Checks a bundle with nothing but its own bytes, in bounded memory. Whatever they are, faults become problems. */
export async function checkBundle(
  bytes: Bytes,
  problems: Problems,
  visit: FrameVisitor = () => {},
): Promise<BundleOrigin | undefined> {
  let check: BundleCheck | undefined;
  let number = 1;
  try {
    for await (const line of linesIn(bytes)) {
      if (check) check.take(line);
      else check = new BundleCheck(line, problems, visit);
      number++;
    }
    if (!check?.isSealed) problems.add("bundle", null, "The bundle ends before its seal.");
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    problems.add("bundle", null, `Line ${number} of the bundle ${error.message}.`);
  }
  return check?.origin;
}
