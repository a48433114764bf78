import {
  type ListResourcesResult,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  type RequestId,
  type Server,
} from "@modelcontextprotocol/server";
import { asFleetmemError, ERROR_CODES } from "../errors.js";
import type { Connection } from "./connection.js";
import { DocumentChanges, type Notifier, type Watch } from "./document-changes.js";
import { caveats, lines } from "./render.js";

const RESOURCE_NOT_FOUND = -32002;
const MARKDOWN = "text/markdown";

function rethrow(thrown: unknown): never {
  if (thrown instanceof ProtocolError) throw thrown;
  const error = asFleetmemError(thrown);
  const byStatus: Record<number, number> = { 400: ProtocolErrorCode.InvalidParams, 404: RESOURCE_NOT_FOUND };
  const code = byStatus[ERROR_CODES[error.code].status] ?? ProtocolErrorCode.InternalError;
  throw new ProtocolError(code, `${error.message} ${error.toolHint}`, { ...error.toJSON(), hint: error.toolHint });
}

export function notifierOf(server: () => Server): Notifier {
  return {
    resourcesChanged: () => server().sendResourceListChanged(),
    resourceUpdated: (uri) => server().sendResourceUpdated({ uri }),
  };
}

async function list(
  connection: Connection,
  changes: DocumentChanges,
  after: string | undefined,
): Promise<ListResourcesResult> {
  if (connection.identity.workspace === undefined) return { resources: [] };
  const { documents, next } = await connection.call("stateList", { after });
  for (const { path } of documents) changes.known.add(path);
  const resources = documents.map(({ path, owner, text, updatedAt }) => ({
    uri: changes.root + path.split("/").map(encodeURIComponent).join("/"),
    name: path,
    description: `Shared state, owned by ${owner}`,
    mimeType: MARKDOWN,
    size: Buffer.byteLength(text),
    annotations: { lastModified: updatedAt },
  }));
  return { resources, ...(next === null ? {} : { nextCursor: next }) };
}

/** A fresh read. If the guard fell back to a stale copy, a second part says so. */
async function read(connection: Connection, uri: string, path: string): Promise<ReadResourceResult> {
  const state = await connection.call("stateRead", { paths: [path], purpose: "an MCP resource" });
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

/** The SDK gives a missing resource the code of 2026 in every revision. Programs written for earlier ones expect theirs. */
function keepNotFoundCode(server: Server): Set<RequestId> {
  const missing = new Set<RequestId>();
  const connect = server.connect.bind(server);
  server.connect = (transport) => {
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      const isMissing = "error" in message && message.id !== undefined && missing.delete(message.id);
      return send(isMissing ? { ...message, error: { ...message.error, code: RESOURCE_NOT_FOUND } } : message, options);
    };
    return connect(transport);
  };
  return missing;
}

/** Offers the workspace's documents as resources. */
export function serveDocuments(server: Server, connection: Connection, watch: Watch): void {
  const changes = new DocumentChanges(
    connection,
    watch,
    notifierOf(() => server),
  );
  server.registerCapabilities({ resources: { subscribe: true, listChanged: true } });
  server.onclose = () => changes.close();
  server.setRequestHandler("resources/list", async ({ params }, { mcpReq }) => {
    // In the revision of 2026 a client hears nothing until it listens.
    if (connection.identity.workspace !== undefined && !mcpReq.envelope) await changes.start().catch(rethrow);
    return list(connection, changes, params?.cursor).catch(rethrow);
  });
  server.setRequestHandler("resources/templates/list", () => ({
    resourceTemplates: [{ uriTemplate: `${changes.root}{+path}`, name: "document", mimeType: MARKDOWN }],
  }));
  const missing = keepNotFoundCode(server);
  server.setRequestHandler("resources/read", async ({ params: { uri } }, { mcpReq }) => {
    try {
      const path = changes.pathOf(uri);
      if (path === undefined) throw new ProtocolError(RESOURCE_NOT_FOUND, `Resources here start with ${changes.root}`);
      return await read(connection, uri, path).catch(rethrow);
    } catch (error) {
      if ((error as ProtocolError).code === RESOURCE_NOT_FOUND && !mcpReq.envelope) missing.add(mcpReq.id);
      throw error;
    }
  });
  server.setRequestHandler("resources/subscribe", async ({ params: { uri } }) => {
    if (changes.pathOf(uri) !== undefined) await changes.subscribe([uri]).catch(rethrow);
    return {};
  });
  server.setRequestHandler("resources/unsubscribe", ({ params }) => {
    changes.unsubscribe(params.uri);
    return {};
  });
}
