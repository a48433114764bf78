import { expect, test } from "vitest";
import { testApi } from "../../test/support/api.js";
import { loadOperation, OPERATION_NAMES } from "../operations/catalog.js";
import { ROUTES } from "./routes.js";

test("every operation that an agent can do has a route, and no other has", async () => {
  const forAgents = [];
  for (const name of OPERATION_NAMES) if ((await loadOperation(name)).access !== "admin") forAgents.push(name);
  expect([...new Set(ROUTES.map(({ operation }) => operation))].sort()).toEqual(forAgents.sort());
});

test("the OpenAPI document has every route, with the operation's own fields", async () => {
  const { url } = await testApi();
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  for (const { method, path, operation, adapter } of ROUTES) {
    const { parameters, requestBody } = paths[path][method.toLowerCase()];
    const inBody = Object.keys(requestBody?.content["application/json"].schema.properties ?? {});
    const { shape } = (await loadOperation(operation)).input;
    expect([...parameters.map(({ name }) => name), ...inBody], path).toEqual(
      expect.arrayContaining(Object.keys(shape).filter((name) => name !== adapter?.replaces)),
    );
  }
  const remember = paths["/v1/workspaces/{workspace}/memories"].post.requestBody.content["application/json"].schema;
  expect(remember).toMatchObject({ required: ["text", "session"], properties: { tags: { type: "array" } } });
  const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId));
  expect(new Set(ids).size).toBe(ids.length);
});
