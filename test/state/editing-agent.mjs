// One agent in a process of its own. For each message it makes a round of edits, and answers with those acknowledged.
import { open } from "../../dist/index.js";

const [home, agent, session, ...owned] = process.argv.slice(2);
const node = await open({ home });
const self = node.as({ agent, workspace: "ops", session });

async function addLine(path, line) {
  for (;;) {
    const [{ text, version }] = (await self.stateRead({ paths: [path], fresh: false })).documents;
    try {
      return await self.stateWrite({ path, text: `${text.trimEnd()}\n${line}\n`, base: version });
    } catch (error) {
      if (error.code !== "stale_base") throw error;
    }
  }
}

process.on("message", async (round) => {
  const acknowledged = [{ path: "active/inbox.md", line: `- append by ${session} in ${round}` }];
  await self.stateAppend({ path: acknowledged[0].path, text: acknowledged[0].line });
  for (const path of owned) {
    const line = `- edit by ${session} in ${round}`;
    await addLine(path, line);
    acknowledged.push({ path, line });
  }
  process.send(acknowledged);
});
process.on("disconnect", () => node.close());
process.send("ready");
