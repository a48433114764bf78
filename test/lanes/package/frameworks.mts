import assert from "node:assert/strict";
import { Annotation, START, StateGraph } from "@langchain/langgraph";
import type { ToolSet } from "ai";
import { open } from "fleetmem";
import { fleetmemTools } from "fleetmem/ai";
import { FleetmemStore } from "fleetmem/langgraph";

const node = await open({ home: process.argv[2] });
const identity = { agent: "helper", workspace: "app", session: "chat-1" };
await new StateGraph(Annotation.Root({ said: Annotation<string> }))
  .addNode("note", async ({ said }, { store }) => {
    await store?.put(["users", "dana"], "diet", { said });
    return {};
  })
  .addEdge(START, "note")
  .compile({ store: new FleetmemStore(node.as(identity)) })
  .invoke({ said: "I am allergic to peanuts." });

const tools: ToolSet = fleetmemTools(node, identity);
assert.match(await tools.recall?.execute?.({ query: "peanuts" }, { toolCallId: "1", messages: [] }), /allergic/);
await node.close();
