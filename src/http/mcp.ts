import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport as Transport,
} from "@modelcontextprotocol/server";
import { Call } from "../call/call.js";
import type { Backend } from "../catalog.js";
import type { Cancel } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { isLive, type Token } from "../features/fleet/tokens.js";
import { LIMITS } from "../limits.js";
import { type ClientIdentity, Connection, newSession } from "../mcp/connection.js";
import { DocumentChanges, listenedTo, type Watch } from "../mcp/document-changes.js";
import { createServer } from "../mcp/server.js";
import { subjectName } from "../names.js";
import type { Node } from "../node.js";
import { ABOUT_HEADER } from "./about.js";
import { jsonOf, readBody } from "./body.js";
import type { Exchange } from "./context.js";
import { callerOf } from "./gate.js";

interface Session {
  token: Token;
  about: string | undefined;
  transport: Transport;
}

/** MCP over Streamable HTTP. A session belongs to the token that began it. The revision of 2026 has none. */
export class McpSessions {
  /** The one used longest ago comes first. */
  private readonly sessions = new Map<string, Session>();
  /** The open `subscriptions/listen` streams. */
  private readonly listeners = new Map<McpHttpHandler, Token>();

  constructor(private readonly node: Node) {}

  async answer(exchange: Exchange, token: Token): Promise<Response> {
    const { req, env } = exchange;
    const parsedBody = req.method === "POST" ? (jsonOf(await readBody(env.incoming)) ?? null) : undefined;
    const id = req.header("mcp-session-id");
    if (id === undefined && !(await isLegacyRequest(req.raw, parsedBody)))
      return this.answerAlone(exchange, token, parsedBody);
    const transport = id === undefined ? await this.begin(exchange, token, parsedBody) : this.resume(id, token);
    return transport.handleRequest(req.raw, { parsedBody });
  }

  async close(): Promise<void> {
    await Promise.all([...this.sessions.values()].map(({ transport }) => transport.close()));
    await Promise.all([...this.listeners.keys()].map((handler) => handler.close()));
  }

  private async answerAlone(exchange: Exchange, token: Token, parsedBody: unknown): Promise<Response> {
    // A day's requests share a session, so that one which is repeated makes no duplicate.
    const session = newSession(this.node.parts.clock.now(), Buffer.from(token.id, "hex"));
    const identity = { ...this.identityOf(exchange, token), session, sharedSession: token.id };
    const connection = this.connectionOf(token, identity, () => handler.close());
    const watch: Watch = (poll) => this.watch(identity, poll);
    const handler: McpHttpHandler = createMcpHandler(() => createServer(connection, watch), { legacy: "reject" });
    const uris = identity.about === undefined ? listenedTo(parsedBody) : undefined;
    if (uris) {
      const own = [...this.listeners].filter(([, { id }]) => id === token.id);
      if (own.length >= LIMITS.streamsPerToken) await own[0]?.[0].close();
      const changes = new DocumentChanges(connection, watch, handler.notify);
      this.listeners.set(handler, token);
      exchange.env.outgoing.once("close", () => {
        changes.close();
        this.listeners.delete(handler);
      });
      await changes.subscribe(uris);
    }
    return handler.fetch(exchange.req.raw, { parsedBody });
  }

  /** A connection also calls on its own, to look for changes, and that must stop with its token. */
  private connectionOf(token: Token, identity: ClientIdentity, close: () => Promise<void>): Connection {
    const { store, clock } = this.node.parts;
    const call: Backend["call"] = async (...args) => {
      if (isLive(store, token, clock.now())) return this.node.call(...args);
      await close();
      throw new FleetmemError("unauthenticated", "The token is no longer valid.", "Ask the user for a new one.");
    };
    return new Connection({ call }, identity);
  }

  private resume(id: string, token: Token): Transport {
    const session = this.sessions.get(id);
    if (session?.token.id !== token.id) {
      throw new FleetmemError("not_found", "This MCP session has ended.", "Send initialize again.");
    }
    // Its tools and instructions were chosen when it began, so one request cannot confine it anew.
    if (token.about !== null && token.about !== session.about) {
      throw new FleetmemError(
        "forbidden",
        `This MCP session did not begin confined to the subject "${token.about}".`,
        `Begin a session for each subject: send ${ABOUT_HEADER} with initialize too.`,
      );
    }
    this.sessions.delete(id);
    this.sessions.set(id, session);
    return session.transport;
  }

  private async begin(exchange: Exchange, token: Token, message: unknown): Promise<Transport> {
    if (!isInitializeRequest(message)) {
      throw new FleetmemError("invalid_input", "The request has no Mcp-Session-Id.", "Send initialize first.");
    }
    const { random } = this.node.parts;
    const identity = this.identityOf(exchange, token);
    const transport: Transport = new Transport({
      sessionIdGenerator: () => random(16).toString("hex"),
      enableJsonResponse: true,
      onsessioninitialized: (id) => this.keep(id, { token, about: identity.about, transport }),
    });
    transport.onclose = () => void this.sessions.delete(transport.sessionId ?? "");
    const connection = this.connectionOf(token, identity, () => transport.close());
    await createServer(connection, (poll) => this.watch(identity, poll)).connect(transport);
    return transport;
  }

  /** An idle session costs nothing, and a busy workspace one poll in a while. */
  private watch({ workspace }: ClientIdentity, poll: () => void): Cancel {
    const { clock, log } = this.node.parts;
    let cancel: Cancel | undefined;
    const unwatch = log.watch((grown) => {
      if (grown !== workspace) return;
      cancel ??= clock.after(LIMITS.mcpResourcePollMs, () => {
        cancel = undefined;
        poll();
      });
    });
    return () => {
      cancel?.();
      unwatch();
    };
  }

  /** The URL's parameters do what the flags of `fleetmem mcp` do, within the token's scope. */
  private identityOf({ req }: Exchange, token: Token): ClientIdentity {
    const { parts } = this.node;
    const { workspace: named, user, about } = req.query();
    const [first, ...others] = named === undefined ? (token.workspaces ?? []) : [named];
    const caller = callerOf(token, { workspace: first, scope: { workspaces: null, about } });
    const also = req.queries("also") ?? others.slice(0, LIMITS.alsoWorkspaces);
    const [workspace, ...rest] = first === undefined ? [] : new Call(parts, caller).workspaces(also);
    return {
      agent: token.agent,
      workspace,
      also: rest,
      session: newSession(parts.clock.now(), parts.random(4)),
      user: user === undefined ? undefined : subjectName(user),
      about: caller.scope?.about,
      readOnly: token.readOnly,
    };
  }

  /** Most clients leave without a word, so the session that was idle longest makes room. Its client starts anew. */
  private keep(id: string, session: Session): void {
    const all = [...this.sessions.values()];
    const own = all.filter(({ token }) => token.id === session.token.id);
    if (own.length >= LIMITS.mcpSessionsPerToken) void own[0]?.transport.close();
    else if (all.length >= LIMITS.mcpSessions) void all[0]?.transport.close();
    this.sessions.set(id, session);
  }
}
