import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Cancel } from "../clock.js";
import { isJsonObject } from "../json.js";
import { LIMITS } from "../limits.js";
import { normalized } from "../unicode.js";
import type { Connection } from "./connection.js";

/** Calls `poll` whenever the workspace may have changed. */
export type Watch = (poll: () => void) => Cancel;

export interface Notifier {
  resourcesChanged(): unknown;
  resourceUpdated(uri: string): unknown;
}

/** The URIs that a `subscriptions/listen` request names. Undefined for any message that asks for no news of documents. */
export function listenedTo(message: unknown): string[] | undefined {
  if (!isJsonObject(message) || message.method !== "subscriptions/listen") return undefined;
  const { params } = message as { params?: { notifications?: Record<string, unknown> } };
  const { resourceSubscriptions: uris, resourcesListChanged } = params?.notifications ?? {};
  return Array.isArray(uris) ? uris.map(String) : resourcesListChanged ? [] : undefined;
}

/** Tells a client when the workspace's documents change. Nothing is watched before `start`. */
export class DocumentChanges {
  readonly root: string;
  /** The paths that the client has been shown. */
  readonly known = new Set<string>();
  /** Each path that the client follows, with the URI by which it asked. */
  private readonly subscribed = new Map<string, string>();
  private started: Promise<void> | undefined;
  private cursor: string | undefined;
  private isPolling = false;
  private isBehind = false;
  private isClosed = false;
  private unwatch: Cancel = () => {};

  constructor(
    private readonly connection: Connection,
    private readonly watch: Watch,
    private readonly notifier: Notifier,
  ) {
    this.root = `fleetmem://workspaces/${encodeURIComponent(connection.identity.workspace ?? "")}/documents/`;
  }

  async subscribe(uris: readonly string[]): Promise<void> {
    for (const uri of uris) {
      const path = this.pathOf(uri);
      if (path === undefined) continue;
      if (this.subscribed.size >= LIMITS.mcpSubscriptions && !this.subscribed.has(path)) {
        throw new ProtocolError(
          ProtocolErrorCode.InvalidParams,
          `A connection can follow ${LIMITS.mcpSubscriptions} documents.`,
        );
      }
      this.subscribed.set(path, uri);
    }
    await this.start();
  }

  unsubscribe(uri: string): void {
    this.subscribed.delete(this.pathOf(uri) ?? "");
  }

  pathOf(uri: string): string | undefined {
    if (!uri.startsWith(this.root) || uri.length > LIMITS.queryChars) return undefined;
    try {
      return normalized(decodeURIComponent(uri.slice(this.root.length)), "NFC");
    } catch {
      return undefined;
    }
  }

  close(): void {
    this.isClosed = true;
    this.unwatch();
  }

  start(): Promise<void> {
    this.started ??= this.connection.call("changes", {}).then(
      ({ cursor }) => {
        this.cursor = cursor;
        if (!this.isClosed) this.unwatch = this.watch(() => void this.poll());
      },
      (error) => {
        this.started = undefined;
        throw error;
      },
    );
    return this.started;
  }

  private async poll(): Promise<void> {
    this.isBehind = true;
    if (this.isPolling) return;
    this.isPolling = true;
    try {
      while (this.isBehind && !this.isClosed) {
        this.isBehind = false;
        const page = await this.connection.call("changes", { after: this.cursor, kind: "document" });
        await this.notify(page.results);
        this.cursor = page.cursor;
        this.isBehind ||= page.more;
      }
    } catch {
      // The cursor has not moved, so the next poll tries again.
    } finally {
      this.isPolling = false;
    }
  }

  /** A purged document has no path left, so it may be any of those followed. */
  private async notify(changes: readonly { subject: string | null; action: string }[]): Promise<void> {
    let isListChanged = false;
    for (const { subject: path, action } of changes) {
      const isGone = path === null || action === "forget" || action === "purge";
      isListChanged ||= isGone || !this.known.has(path);
      if (path !== null) this.known[isGone ? "delete" : "add"](path);
    }
    if (isListChanged) await this.notifier.resourcesChanged();
    const changed = new Set(changes.map(({ subject }) => subject));
    for (const [path, uri] of this.subscribed) {
      if (changed.has(path) || changed.has(null)) await this.notifier.resourceUpdated(uri);
    }
  }
}
