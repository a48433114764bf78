import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import manifest from "../../package.json" with { type: "json" };
import { isJsonObject } from "../json.js";
import type { Connection } from "./connection.js";
import type { Watch } from "./document-changes.js";
import { quirksOf } from "./quirks.js";
import { serveDocuments } from "./resources.js";
import { callTool, instructionsFor, offeredTools, TOOLS } from "./toolbox.js";

/** The SDK checks only a client's answers to elicitation with this, and would otherwise build a schema compiler. */
const NO_ELICITATION = {
  getValidator(): never {
    throw new Error("fleetmem asks clients for no input.");
  },
};

/** What a call gives away of the window that it comes from. */
export interface CallOrigin {
  client: string | undefined;
  meta: Record<string, unknown> | undefined;
  /** The argument `_session`, which a client's plugin may add. */
  session: unknown;
}

/** The session of that window, if it can be told. */
export type SessionFinder = (origin: CallOrigin) => string | undefined;

/** The server for one connection, on any transport and in any revision of the protocol. */
export function createServer(connection: Connection, watch: Watch, sessionOf?: SessionFinder): Server {
  const { identity } = connection;
  const server = new Server(
    { name: "fleetmem", version: manifest.version },
    { capabilities: { tools: {} }, instructions: instructionsFor(identity), jsonSchemaValidator: NO_ELICITATION },
  );
  // From the revision of 2026 on there is no handshake, and each request names its client.
  const clientOf = ({ mcpReq }: ServerContext): string | undefined =>
    (
      (mcpReq.envelope as Record<string, { name?: string }> | undefined)?.[CLIENT_INFO_META_KEY] ??
      server.getClientVersion()
    )?.name;
  server.setRequestHandler("tools/list", async (_, context) => {
    const { listTools } = await import("./listing.js");
    return { tools: listTools(identity, quirksOf(clientOf(context))) };
  });
  if (identity.about === undefined) serveDocuments(server, connection, watch);
  // A handler registered for tools/call would never see `arguments: null`, or arguments in a string: clients send both.
  server.fallbackRequestHandler = async ({ method, params }, context) => {
    if (method !== "tools/call") throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    const tool = TOOLS.find(({ name }) => name === params?.name);
    if (!tool) {
      const names = offeredTools(identity).map(({ name }) => name);
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no such tool. The tools are: ${names.join(", ")}.`,
      );
    }
    const client = clientOf(context);
    const sent = params?.arguments;
    const { _session, ...named } = isJsonObject(sent) ? sent : { _session: undefined };
    const session = sessionOf?.({ client, meta: params?._meta, session: _session });
    const own = connection.inSession(session ?? identity.session, context.mcpReq.signal);
    const { structuredContent, ...shown } = await callTool(own, tool, isJsonObject(sent) ? named : sent);
    return quirksOf(client).dropsText ? shown : { ...shown, structuredContent };
  };
  return server;
}
