import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ErrorCode, ListToolsRequestSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import manifest from "../../package.json" with { type: "json" };
import type { Connection } from "./connection.js";
import { serveDocuments, type Watch } from "./resources.js";
import { callTool, instructionsFor, offeredTools, TOOLS } from "./toolbox.js";

/** The SDK checks only a client's answers to elicitation with this, and would otherwise build a schema compiler. */
const NO_ELICITATION = {
  getValidator(): never {
    throw new Error("fleetmem asks clients for no input.");
  },
};

/** The server for one connection, on any transport. */
export function createServer(connection: Connection, watch: Watch): Server {
  const { identity } = connection;
  const server = new Server(
    { name: "fleetmem", version: manifest.version },
    { capabilities: { tools: {} }, instructions: instructionsFor(identity), jsonSchemaValidator: NO_ELICITATION },
  );
  server.setRequestHandler(ListToolsRequestSchema, async () => {
    const { listTools } = await import("./listing.js");
    return { tools: listTools(identity) };
  });
  if (identity.about === undefined) serveDocuments(server, connection, watch);
  // A handler registered for tools/call would never see `arguments: null`, or arguments in a string: clients send both.
  server.fallbackRequestHandler = async ({ method, params }) => {
    if (method !== "tools/call") throw new McpError(ErrorCode.MethodNotFound, "Method not found");
    const tool = TOOLS.find(({ name }) => name === params?.name);
    if (tool) return callTool(connection, tool, params?.arguments);
    const names = offeredTools(identity).map(({ name }) => name);
    throw new McpError(ErrorCode.InvalidParams, `There is no such tool. The tools are: ${names.join(", ")}.`);
  };
  return server;
}
