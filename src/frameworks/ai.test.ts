import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { open } from "../index.js";
import { fleetmemInstructions, fleetmemTools } from "./ai.js";

const IDENTITY = { agent: "helper", workspace: "app", session: "chat-1" };

/** Runs the SDK's own loop with a model that makes these calls, and returns what the model was told after each. */
async function converse(tools, ...calls) {
  const model = new MockLanguageModelV3({
    doGenerate: async () => {
      const [toolName, input] = calls.shift() ?? [];
      const call = { type: "tool-call", toolCallId: `c${calls.length}`, toolName, input: JSON.stringify(input) };
      return {
        content: [toolName ? call : { type: "text", text: "Done." }],
        finishReason: { unified: toolName ? "tool-calls" : "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
  await generateText({ model, tools, prompt: "Hello", stopWhen: stepCountIs(9) });
  const { prompt } = model.doGenerateCalls.at(-1);
  return prompt.filter(({ role }) => role === "tool").map(({ content }) => content[0].output);
}

async function opened() {
  const node = await open({ home: tempDir(), worker: false });
  onTestFinished(() => node.close());
  return node;
}

test("a model remembers and recalls as the given agent, and reads its mistakes", async () => {
  const node = await opened();
  const [, recalled, refused] = await converse(
    fleetmemTools(node, { ...IDENTITY, user: "Dana" }),
    ["remember", { text: "Prefers tea.", subject: "the user", tags: "a, b" }],
    ["recall", { query: "tea", limit: "5" }],
    ["remember", { text: "x", subject: "y", agent: "admin" }],
  );
  expect(recalled).toEqual({ type: "text", value: expect.stringContaining("Prefers tea.") });
  expect(refused).toEqual({ type: "error-text", value: expect.stringContaining("The server sets the agent") });
  expect((await node.as(IDENTITY).list()).results).toMatchObject([
    { agent: "helper", subject: "Dana", tags: ["a", "b"] },
  ]);
});

test("about and readOnly confine the tools", async () => {
  const node = await opened();
  await node.as(IDENTITY).remember({ subject: "Eli", text: "Prefers tea." });
  const options = { ...IDENTITY, about: "Dana", readOnly: true };
  const tools = fleetmemTools(node, options);
  expect(Object.keys(tools)).toEqual(["recall"]);
  expect((await converse(tools, ["recall", { query: "tea" }]))[0].value).toContain("Nothing found");
  expect(fleetmemInstructions(options)).not.toContain("- remember");
  expect(() => fleetmemTools(node, { ...IDENTITY, agent: "" })).toThrow(/Missing identity: agent/);
});

test('the workspace "auto" is named after the repository, as in the library', async () => {
  const [node, repository] = [await opened(), join(tempDir(), "shop")];
  execFileSync("git", ["init", "-q", repository]);
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(repository);
  onTestFinished(() => cwd.mockRestore());
  await converse(fleetmemTools(node, { ...IDENTITY, workspace: "auto" }), [
    "remember",
    { text: "Tea.", subject: "Dana" },
  ]);
  expect((await node.as({ workspace: "shop" }).list()).total).toBe(1);
});
