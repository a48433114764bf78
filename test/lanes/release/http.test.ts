// A program that calls a release's routes keeps working. They come from its own OpenAPI document.
import { describe, expect, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { runAgentScript } from "./agent-script.js";
import { CURRENT, RELEASES } from "./builds.js";
import { runningApi } from "./homes.js";
import { Transcript } from "./transcript.js";

type Api = Awaited<ReturnType<typeof runningApi>>;

interface Route {
  method: string;
  path: string;
  /** Each parameter and body field, with where it goes. */
  places: Record<string, string>;
}

async function routesOf({ url }: Api): Promise<Record<string, Route>> {
  const { paths }: Json = await (await fetch(`${url}/openapi.json`)).json();
  const routes: Record<string, Route> = {};
  for (const [path, methods] of Object.entries<Json>(paths)) {
    for (const [method, { operationId, parameters = [], requestBody }] of Object.entries<Json>(methods)) {
      const inBody = Object.keys(requestBody?.content["application/json"].schema.properties ?? {});
      const places = [...parameters.map((one: Json) => [one.name, one.in]), ...inBody.map((name) => [name, "body"])];
      routes[operationId] = { method: method.toUpperCase(), path, places: Object.fromEntries(places) };
    }
  }
  return routes;
}

async function firstEvent(response: Response) {
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    const data = /^event: change\n(?:id: .*\n)?data: (.*)\n/m.exec(text)?.[1];
    if (data) return JSON.parse(data);
  }
}

async function tour({ url, tokens }: Api, routes: Record<string, Route>) {
  const transcript = new Transcript();
  async function send(operation: string, input: Json, agent = "lead") {
    const { method, path, places } = routes[operation];
    const { paths, ...fields } = { ...("workspace" in places && { workspace: "ops" }), ...input };
    if (paths) fields.path = paths[0];
    const given = (place: string) =>
      Object.entries<Json>(fields).filter(([name]) => (places[name] ?? "query") === place);
    const query = new URLSearchParams(
      given("query").flatMap(([name, value]) => [value].flat().map((one) => [name, one])),
    );
    const response = await fetch(`${url}${path.replace(/\{(\w+)\}/g, (_, name) => fields[name])}?${query}`, {
      method,
      headers: { authorization: `Bearer ${tokens[agent]}`, ...Object.fromEntries(given("header")) },
      body: given("body").length > 0 ? JSON.stringify(Object.fromEntries(given("body"))) : undefined,
    });
    const { status, headers } = response;
    const body = operation === "events" ? await firstEvent(response) : JSON.parse((await response.text()) || "{}");
    transcript.add(operation, Object.keys(fields), {
      status,
      etag: headers.get("etag"),
      body: operation === "openapi" || body,
    });

    // The same again, with the headers that stand for fields. It has a key, so it is a repeat.
    const { key, base, ...rest } = input;
    if (key && response.ok) {
      const again = await send(
        operation,
        { ...rest, "Idempotency-Key": key, ...(base && { "If-Match": `"${base}"` }) },
        agent,
      );
      expect(again.error, `${operation} with headers`).toBeUndefined();
    }
    if (status === 200 && "If-None-Match" in places && !input["If-None-Match"]) {
      await send(operation, { ...input, "If-None-Match": headers.get("etag") }, agent);
    }
    return body;
  }

  await runAgentScript(send);
  // A token cannot scan a repository on the server.
  for (const operation of ["preflight", "brief"]) await send(operation, { dir: ".", author: "lead" });
  const { cursor } = await send("events", { after: "0", kind: "memory", limit: 10 });
  await send("events", { "Last-Event-ID": cursor });
  await send("call", { operation: "list", input: { limit: 1 }, caller: { workspace: "ops" } });
  await send("health", {});
  await send("openapi", {});
  await send("status", {}, "a stranger");
  return transcript;
}

/** The routes that the document leaves out: metrics, and the dashboard's. */
async function tourOthers({ url, tokens, edge }: Api) {
  const transcript = new Transcript();
  const request = async (method: string, path: string, token: string) => {
    const response = await fetch(url + path, { method, headers: { authorization: `Bearer ${token}` } });
    expect(response.ok, path).toBe(true);
    return response;
  };
  const metrics = await (await request("GET", "/metrics", tokens.lead)).text();
  const declared = [...metrics.matchAll(/^# TYPE (fleetmem_.*)$/gm)].map(([, nameAndType]) => [nameAndType, true]);
  expect(declared).not.toEqual([]);
  transcript.add("metrics", [], Object.fromEntries(declared));

  const code = /[\w-]+$/.exec((await edge.json("dashboard", "--print")).url)[0];
  const { token }: Json = transcript.add("sign in", [], await (await request("POST", "/v1/session", code)).json());
  transcript.add("trend", [], Object.keys(await (await request("GET", "/v1/trend", token)).json()));
  transcript.add("sign out", [], await (await request("DELETE", "/v1/session", token)).json());
  return transcript;
}

const namesIn = (routes: Record<string, Route>) =>
  Object.entries(routes).flatMap(([id, { places }]) => [id, ...Object.keys(places).map((name) => `${id} ${name}`)]);

describe.each(RELEASES)("the HTTP API of $name", (release) => {
  test("every route takes every field, and answers with the same status and fields", async () => {
    const [older, newer] = [await runningApi(release), await runningApi(CURRENT)];
    const routes = await routesOf(older);
    expect(await routesOf(newer)).toMatchObject(routes);
    const before = await tour(older, routes);
    before.expectToUse(namesIn(routes));
    before.expectKeptBy(await tour(newer, routes));
    (await tourOthers(older)).expectKeptBy(await tourOthers(newer));
  });
});
