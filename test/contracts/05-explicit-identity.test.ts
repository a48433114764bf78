import { expect, test } from "vitest";
import { BUILDER } from "../support/nodes.js";
import { IDENTITY, testHome } from "../support/processes.js";
import { surfacesOf } from "../support/surfaces.js";

const NO_IDENTITY = Object.fromEntries(Object.keys(IDENTITY).map((name) => [name, undefined]));
// biome-ignore lint/suspicious/noTemplateCurlyInString: a variable that nothing expanded
const PLACEHOLDERS = { agent: "anonymous", workspace: "Default", session: "${SESSION}", subject: "user" };

test("contract 5: a note without its agent, workspace, session or subject lands in no default bucket", async () => {
  const home = testHome(NO_IDENTITY);
  const surfaces = await surfacesOf(home, (await home.serve()).api);

  const attempts = Object.entries(surfaces).map(async ([surface, remember]) => {
    for (const [field, placeholder] of Object.entries(PLACEHOLDERS)) {
      // An MCP connection that names no session is given one of its own.
      for (const value of surface === "mcp" && field === "session" ? [placeholder] : [undefined, placeholder]) {
        const answer = await remember({ ...BUILDER, [field]: value, text: `Lost through ${surface}` });
        expect(answer.error, `${surface} with ${field}=${value}`).toMatchObject({
          code: "identity_required",
          message: expect.stringContaining(field),
        });
      }
    }
    // The same call with all four is accepted, so it was the identity that was refused.
    expect(await remember({ ...BUILDER, text: `Kept through ${surface}` })).toMatchObject({ created: true });
  });
  await Promise.all(attempts);

  expect((await home.json("workspace", "list")).results).toMatchObject([{ name: "ops", memories: 4 }]);
  expect((await home.json("list", "--workspace", "ops")).results).toMatchObject(Array(4).fill(BUILDER));
  expect(await home.error("remember", "Nobody's")).toMatchObject({ exit: 2, missing: Object.keys(PLACEHOLDERS) });
});
