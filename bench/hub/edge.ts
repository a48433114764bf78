import { randomBytes } from "node:crypto";
import { systemEnvironment } from "../../src/environment.js";
import { MEMORY } from "../../src/features/memory/kinds.js";
import { composeParcel } from "../../src/log/compose.js";
import type { Parcel } from "../../src/log/frame.js";
import { ACTION } from "../../src/log/header.js";
import { randomLogId, randomRecordId } from "../../src/log/ids.js";
import { NodeKey, SEED_BYTES } from "../../src/log/keys.js";
import type { Cursor } from "../../src/log/port.js";
import { agentName, type FrameId, type Workspace } from "../../src/names.js";
import { decodeInvite } from "../../src/roster/invite.js";
import { Channel } from "../../src/sync/client/channel.js";
import { advance, startOf } from "../../src/sync/protocol/cursor.js";
import {
  errorOf,
  fromWire,
  isRefusal,
  type Part,
  type Request,
  type RequestType,
  type Response,
  toWire,
} from "../../src/sync/protocol/messages.js";

const WAIT_MS = 25_000;
const MAX_BYTES = 128 * 1024;
const REQUEST_MS = 120_000;
const TEXT = "Staging deploys time out unless the runner is on the VPN, so connect before the migration step. ".repeat(
  2,
);

/**
 * An edge without a database: its own key and pinned TLS connections, the real channel and messages, and a checked
 * cursor. It does not verify frames' signatures or store them, so that the machine's time goes to the hub.
 */
export class Edge {
  /** The roster's head. All edges share one reading of it. */
  static roster: Cursor & { workspace: Workspace };
  onFrame: (id: FrameId) => void = () => {};
  private readonly key = NodeKey.fromSeed(randomBytes(SEED_BYTES));
  private readonly channel: Channel;
  private written = startOf(randomLogId(randomBytes));
  private read: Cursor | undefined;
  private running: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(
    readonly workspace: Workspace,
    private readonly token: string,
  ) {
    const { address, fingerprint } = decodeInvite(token);
    this.channel = new Channel(
      { ...systemEnvironment(), key: this.key },
      { address, fingerprint, transport: "pinned-tls" },
    );
  }

  async join(name: string): Promise<void> {
    await this.call({ type: "join", secret: decodeInvite(this.token).secret, name });
  }

  async readRoster(workspace: Workspace): Promise<void> {
    const { parts } = await this.exchange([{ workspace, cursors: [] }]);
    Edge.roster = { workspace, ...(parts[0]?.head as Cursor) };
  }

  compose(): Parcel {
    const stamp = {
      workspace: this.workspace,
      agent: agentName("builder"),
      session: "run-1",
      time: Date.now() * 1000,
      keyHash: "",
    };
    const content = { text: TEXT, subject: "staging", at: Date.now() };
    const draft = { record: randomRecordId(randomBytes), kind: MEMORY, action: ACTION.put, parents: [], content };
    return composeParcel(this.key, randomBytes, stamp, [draft]);
  }

  /** Sends these frames, and reads until it is level. Rounds run one at a time, as on a real link. */
  sync(parcels: readonly Parcel[] = []): Promise<void> {
    const next = this.running.then(async () => {
      for (let isLevel = await this.round(parcels); !isLevel; ) isLevel = await this.round([]);
    });
    this.running = next;
    return next;
  }

  /** Long-polls, and pulls on each hint that brings no frames, until it is closed. */
  async follow(): Promise<void> {
    try {
      for (;;) {
        const marks = [Edge.roster, this.read && { ...this.read, workspace: this.workspace }].flatMap(
          (mark) => mark ?? [],
        );
        const seen = marks.map((mark) => ({ ...mark, read: mark.position }));
        const timeoutMs = (WAIT_MS * (0.5 + Math.random() / 2)) | 0;
        const { changed, parts } = await this.call({ type: "wait", seen, links: [], timeoutMs, maxBytes: MAX_BYTES });
        const [news] = parts ?? [];
        if (news) this.take(news);
        if (!news || (this.read?.position ?? 0) < (changed[0]?.position ?? 0)) await this.sync();
      }
    } catch (error) {
      if (!this.isClosed) throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    this.channel.close();
  }

  private async round(parcels: readonly Parcel[]): Promise<boolean> {
    const { workspace, written: after } = this;
    const { workspace: rosterLog, ...roster } = Edge.roster;
    this.written = advance(
      after,
      after,
      parcels.map(({ frame }) => frame.id),
    ) as Cursor;
    const batch = parcels.length > 0 ? { after, entries: parcels.map(toWire) } : undefined;
    const { parts } = await this.exchange([
      { workspace: rosterLog, cursors: [roster] },
      { workspace, cursors: this.read ? [this.read] : [], head: this.written, batch },
    ]);
    const answer = parts[1] as Part;
    if (answer.fault) throw errorOf(answer.fault);
    if (batch && answer.cursors[0]?.position !== this.written.position)
      throw new Error("The hub did not store a batch.");
    this.take(answer);
    return (this.read?.position ?? 0) >= (answer.head?.position ?? 0);
  }

  /** A batch may overlap what has been read, since a hint and a round can cross. */
  private take({ batch }: Part): void {
    if (!batch) return;
    const cursor = this.read ?? startOf(batch.after.logId);
    const ids = batch.entries.map((entry, index) => {
      if (typeof entry === "string") return entry;
      const id = fromWire(entry)?.frame.id as FrameId;
      if (batch.after.position + index >= cursor.position) this.onFrame(id);
      return id;
    });
    const moved = advance(cursor, batch.after, ids);
    if (typeof moved === "string") throw new Error(`The hub sent a batch that is ${moved}.`);
    this.read = moved;
  }

  private exchange(parts: Part[]): Promise<Response<"exchange">> {
    return this.call({ type: "exchange", parts, links: [], listAll: false, fresh: false });
  }

  private async call<T extends RequestType>(request: Request<T> & { type: T }): Promise<Response<T>> {
    const response = await this.channel.call<T>(request, REQUEST_MS);
    if (isRefusal(response)) throw errorOf(response.error);
    return response;
  }
}
