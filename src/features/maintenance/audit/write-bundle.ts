import { createHash } from "node:crypto";
import { isoTime } from "../../../clock.js";
import type { NodeKey } from "../../../log/keys.js";
import type { LogRow } from "../../../log/sqlite-frames.js";
import { isSystemLog, type Workspace } from "../../../names.js";
import { BUNDLE_FORMAT, type BundleLine, type BundleStart, encodeLine, sealedMessage } from "./bundle-format.js";
import { emptyRoster, logsInOrder } from "./check-log.js";
import type { ReadSnapshot } from "./read-snapshot.js";

export interface BundleOrder {
  key: NodeKey;
  nowMs: number;
  /** Default: all that are not local. */
  workspace: Workspace | undefined;
}

const CHUNK_CHARS = 256 * 1024;

export function logsToBundle(snapshot: ReadSnapshot, { key, workspace: wanted }: BundleOrder): LogRow[] {
  const roster = emptyRoster(snapshot, key.fingerprint);
  return logsInOrder(snapshot, roster).filter(({ workspace, local }) =>
    isSystemLog(workspace) ? workspace === roster.log : wanted ? workspace === wanted : !local,
  );
}

function* linesOf(snapshot: ReadSnapshot, order: BundleOrder): Generator<BundleStart | BundleLine> {
  const { key, nowMs } = order;
  const { fleet } = emptyRoster(snapshot, key.fingerprint);
  yield {
    type: "fleetmem-bundle",
    format: BUNDLE_FORMAT,
    fleet,
    publicKey: key.publicKey.toString("hex"),
    createdAt: isoTime(nowMs),
  };
  const next = snapshot.store.sql<{ position: number; bytes: Buffer }>(
    "SELECT position, bytes FROM frames WHERE log = ? AND position > ? ORDER BY position LIMIT 1",
  );
  for (const { log, workspace, logId, local, position, chain } of logsToBundle(snapshot, order)) {
    yield { type: "log", workspace, logId, local: local === 1 };
    for (let row = next.get(log, 0); row; row = next.get(log, row.position)) {
      // Only the roster's bodies go in. A bundle holds no record's text, so a purge need not reach it.
      const [entry] = isSystemLog(workspace) ? snapshot.frames.after(log, row.position - 1, 1) : [];
      yield {
        type: "frame",
        bytes: row.bytes.toString("base64"),
        bodies: entry?.bodies.map((body) => body?.toString("base64") ?? null),
      };
    }
    yield { type: "head", position, chain };
  }
}

/** The text of a bundle, in pieces. It copies what is stored, sound or not: judging that is for whoever checks it. */
export async function* bundleText(snapshot: ReadSnapshot, order: BundleOrder): AsyncGenerator<string> {
  const digest = createHash("sha256");
  let chunk = "";
  for (const line of linesOf(snapshot, order)) {
    chunk += encodeLine(line);
    if (chunk.length < CHUNK_CHARS) continue;
    digest.update(chunk);
    yield chunk;
    chunk = "";
  }
  const signature = order.key.sign(sealedMessage(digest.update(chunk).digest())).toString("hex");
  yield chunk + encodeLine({ type: "seal", signature });
}
