// A model on loopback that speaks the four clients' APIs, says what a script tells it to, and keeps every request.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Text ends the turn. `tool` is a name without the prefix that a client gives a server's tools. */
export type Reply = { text: string } | { tool: string; input: object };

const event = (data, name = data.type) => `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

function anthropic(reply, tool, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = tool
    ? [
        { type: "tool_use", id, name: tool.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(reply.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: reply.text },
      ];
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model: "m", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ].map((data) => event(data));
}

function responses(reply, tool, id) {
  const item = tool
    ? { type: "function_call", call_id: id, ...tool, arguments: JSON.stringify(reply.input) }
    : { type: "message", role: "assistant", id, content: [{ type: "output_text", text: reply.text }] };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ].map((data) => event(data));
}

function gemini(reply, tool) {
  const part = tool ? { functionCall: { name: tool.name, args: reply.input } } : { text: reply.text };
  return [event({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] })];
}

function chat(reply, tool, id) {
  const call = tool && {
    index: 0,
    id,
    type: "function",
    function: { ...tool, arguments: JSON.stringify(reply.input) },
  };
  const delta = { role: "assistant", ...(tool ? { tool_calls: [call] } : { content: reply.text }) };
  const chunk = (choice) => event({ id, choices: [{ index: 0, ...choice }] });
  return [chunk({ delta }), chunk({ delta: {}, finish_reason: tool ? "tool_calls" : "stop" }), "data: [DONE]\n\n"];
}

const APIS = [
  [/\/messages(\?|$)/, anthropic],
  [/\/responses$/, responses],
  [/:streamGenerateContent/, gemini],
  [/\/chat\/completions$/, chat],
] as const;

/** Each API nests its tools in its own way. */
export function toolsOf(request) {
  return (request.tools ?? []).flatMap(
    (tool) =>
      tool.functionDeclarations?.map(({ name }) => ({ name })) ??
      tool.tools?.map(({ name }) => ({ name, namespace: tool.name })) ?? { name: tool.function?.name ?? tool.name },
  );
}

function stringsOf(value) {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsOf) : [];
}

/** All that the model is given to read, its tools aside. */
export const textOf = ({ tools: _, ...request }) => stringsOf(request).join("\n");

export async function scriptedModel() {
  let script: Reply[] = [];
  let requests: object[] = [];
  let answered = 0;
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const api = APIS.find(([path]) => path.test(request.url))?.[1];
    if (!api) return void response.writeHead(404).end("{}");
    // A request without tools is a client's own errand, such as finding a title.
    const isTurn = toolsOf(body).length > 0;
    if (isTurn) requests.push(body);
    const next = (isTurn && script.shift()) || { text: "Done." };
    const tool = next.tool && toolsOf(body).find(({ name }) => name?.replace(/^.*fleetmem_+/, "") === next.tool);
    const reply = next.tool && !tool ? { text: `No tool is called ${next.tool}.` } : next;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(api(reply, tool, `id${++answered}`).join(""));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as { port: number }).port}`,
    /** Returns the list to which the requests from now on are added. */
    play(replies: Reply[]) {
      script = [...replies];
      requests = [];
      return requests;
    },
    close: () => server.close().closeAllConnections(),
  };
}
