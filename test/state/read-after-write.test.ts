import { expect, it } from "vitest";
import { as, joined, listen, testNode } from "../support/nodes.js";

it("shows a write that returned with two copies to the very next read on another edge, 1,000 times", async () => {
  const hub = testNode();
  await listen(hub);
  const edges = [as(await joined(hub, "a")), as(await joined(hub, "b"))];
  let base: string | undefined;
  for (let n = 0; n < 1000; n++) {
    const [writer, reader] = n % 2 === 0 ? edges : edges.toReversed();
    const { version, copies } = await writer.stateWrite({ path: "now.md", text: `try ${n}`, base });
    expect(copies).toBe(2);
    const { documents } = await reader.stateRead({ paths: ["now.md"] });
    expect(documents).toMatchObject([{ text: `try ${n}`, version, conflicts: [] }]);
    base = version;
  }
});
