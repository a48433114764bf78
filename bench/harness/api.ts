import { Agent, type IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import type { CliHome } from "../../scripts/fleet/home.js";
import type { Json, Served } from "../../scripts/fleet/processes.js";
import { send } from "../../scripts/fleet/request.js";
import { type Asked, holds, type Written } from "../recall/corpus.js";
import { IDENTITY, newMemory } from "./product.js";

/** A node's HTTP API, on kept connections. */
export class Api {
  private readonly agent = new Agent({ keepAlive: true });

  private constructor(
    readonly served: Served,
    private readonly token: string,
  ) {}

  static async of(home: CliHome, served?: Served, agent = IDENTITY.agent): Promise<Api> {
    const { token } = await home.json("token", "create", "--agent", agent);
    return new Api(served ?? (await home.serve()), token);
  }

  /** The new memory's id, if it was created with at least that many copies. */
  async remember({ text, subject }: Written = newMemory(), copies = 1): Promise<string | undefined> {
    const written = await this.call("memories", { text, subject, session: IDENTITY.session });
    return written.created && written.copies >= copies ? written.id : undefined;
  }

  async recalls(asked: Asked): Promise<boolean> {
    return holds((await this.call("recall", { query: asked.query })).results, asked);
  }

  /** A GET, or a POST of `body`, under the workspace. */
  async call(path: string, body?: object): Promise<Json> {
    const response = await this.send(path, body);
    const answer = await json(response);
    if (Number(response.statusCode) >= 300) throw new Error(`${path}: ${JSON.stringify(answer)}`);
    return answer;
  }

  /** The lines of the event stream, from now on. */
  async events(): Promise<AsyncIterator<string>> {
    const lines = createInterface(await this.send("events"));
    // The stream breaks when the node is stopped.
    lines.on("error", () => {});
    return lines[Symbol.asyncIterator]();
  }

  private send(path: string, body?: object): Promise<IncomingMessage> {
    const url = new URL(`/v1/workspaces/${IDENTITY.workspace}/${path}`, this.served.api);
    return send(url, this.agent, { authorization: `Bearer ${this.token}` }, body);
  }
}
