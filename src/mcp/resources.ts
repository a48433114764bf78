import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  ErrorCode,
  ListResourcesRequestSchema,
  type ListResourcesResult,
  ListResourceTemplatesRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  type ReadResourceResult,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import type { Cancel } from "../clock.js";
import { asFleetmemError, ERROR_CODES } from "../errors.js";
import { LIMITS } from "../limits.js";
import { normalized } from "../unicode.js";
import type { Connection } from "./connection.js";
import { caveats, lines } from "./render.js";

/** Calls `poll` whenever the workspace may have changed. */
export type Watch = (poll: () => void) => Cancel;

const RESOURCE_NOT_FOUND = -32002;
const MARKDOWN = "text/markdown";

function rethrow(thrown: unknown): never {
  const error = asFleetmemError(thrown);
  const byStatus: Record<number, number> = { 400: ErrorCode.InvalidParams, 404: RESOURCE_NOT_FOUND };
  const code = byStatus[ERROR_CODES[error.code].status] ?? ErrorCode.InternalError;
  throw new McpError(code, `${error.message} ${error.toolHint}`, { ...error.toJSON(), hint: error.toolHint });
}

/** The workspace's documents as resources. Nothing is watched until the client has listed or subscribed. */
class Documents {
  readonly root: string;
  /** Each path that the client follows, with the URI by which it asked. */
  private readonly subscribed = new Map<string, string>();
  private readonly known = new Set<string>();
  private started: Promise<void> | undefined;
  private cursor: string | undefined;
  private isPolling = false;
  private isBehind = false;
  private isClosed = false;
  private unwatch: Cancel = () => {};

  constructor(
    private readonly server: Server,
    private readonly connection: Connection,
    private readonly watch: Watch,
  ) {
    this.root = `fleetmem://workspaces/${encodeURIComponent(connection.identity.workspace ?? "")}/documents/`;
  }

  async list(after: string | undefined): Promise<ListResourcesResult> {
    if (this.connection.identity.workspace === undefined) return { resources: [] };
    await this.start();
    const { documents, next } = await this.connection.call("stateList", { after });
    for (const { path } of documents) this.known.add(path);
    const resources = documents.map(({ path, owner, text, updatedAt }) => ({
      uri: this.root + path.split("/").map(encodeURIComponent).join("/"),
      name: path,
      description: `Shared state, owned by ${owner}`,
      mimeType: MARKDOWN,
      size: Buffer.byteLength(text),
      annotations: { lastModified: updatedAt },
    }));
    return { resources, ...(next === null ? {} : { nextCursor: next }) };
  }

  /** A fresh read. If the guard fell back to a stale copy, a second part says so. */
  async read(uri: string, path: string): Promise<ReadResourceResult> {
    const state = await this.connection.call("stateRead", { paths: [path], purpose: "an MCP resource" });
    const contents = state.documents.map(({ text, version, owner }) => ({
      uri,
      mimeType: MARKDOWN,
      text,
      _meta: { version, owner },
    }));
    const isInConflict = state.documents.some(({ conflicts }) => conflicts.length > 0);
    const notes = lines(
      caveats(state),
      isInConflict && "This document is in conflict: state_read shows the other versions.",
    );
    return {
      contents: notes ? [...contents, { uri: `${uri}#notice`, mimeType: "text/plain", text: notes }] : contents,
    };
  }

  async subscribe(uri: string): Promise<void> {
    const path = this.pathOf(uri);
    if (path === undefined) return;
    if (this.subscribed.size >= LIMITS.mcpSubscriptions && !this.subscribed.has(path)) {
      throw new McpError(ErrorCode.InvalidParams, `A connection can follow ${LIMITS.mcpSubscriptions} documents.`);
    }
    await this.start().catch(rethrow);
    this.subscribed.set(path, uri);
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

  private start(): Promise<void> {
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
    if (isListChanged) await this.server.sendResourceListChanged();
    const changed = new Set(changes.map(({ subject }) => subject));
    for (const [path, uri] of this.subscribed) {
      if (changed.has(path) || changed.has(null)) await this.server.sendResourceUpdated({ uri });
    }
  }
}

export function serveDocuments(server: Server, connection: Connection, watch: Watch): void {
  const documents = new Documents(server, connection, watch);
  server.registerCapabilities({ resources: { subscribe: true, listChanged: true } });
  server.onclose = () => documents.close();
  server.setRequestHandler(ListResourcesRequestSchema, ({ params }) => documents.list(params?.cursor).catch(rethrow));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({
    resourceTemplates: [{ uriTemplate: `${documents.root}{+path}`, name: "document", mimeType: MARKDOWN }],
  }));
  server.setRequestHandler(ReadResourceRequestSchema, ({ params: { uri } }) => {
    const path = documents.pathOf(uri);
    if (path === undefined) throw new McpError(RESOURCE_NOT_FOUND, `Resources here start with ${documents.root}`);
    return documents.read(uri, path).catch(rethrow);
  });
  server.setRequestHandler(SubscribeRequestSchema, async ({ params }) => {
    await documents.subscribe(params.uri);
    return {};
  });
  server.setRequestHandler(UnsubscribeRequestSchema, ({ params }) => {
    documents.unsubscribe(params.uri);
    return {};
  });
}
