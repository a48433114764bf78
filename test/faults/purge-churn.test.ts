import { expect, test } from "vitest";
import { wordsIn } from "../support/disk.js";
import { as, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";
import { seeded } from "./filled.js";

const SEED = Number(process.env.SEED ?? 20_260_412);
const ROUNDS = 8;
const WRITES = 250;

// The index stores a term less the start that it shares with the one before, and its keys are only starts. So each
// word to be purged begins and ends with a mark that nothing else holds, and no file may keep a mark.
const MARKS = {
  text: ["zqtxjv", "vjxtqz"],
  tag: ["zqgxjv", "vjxgqz"],
  subject: ["zqbxjv", "vjxbqz"],
};

test("after churn, a purge beside a writer leaves no piece of a text, tag or subject in any file", async () => {
  const random = seeded(SEED);
  const node = testNode();
  const agent = as(node, { local: true });
  const { dir } = node.parts.home;
  const subject = MARKS.subject.join("0");
  const noteOf = (isDoomed: boolean) => {
    const word = (kind: "text" | "tag") => (isDoomed ? MARKS[kind] : ["w", "k"]).join(String(random(5000)));
    const words = Array.from({ length: 1 + random(random(30) === 0 ? 900 : 25) }, () => word("text"));
    return { text: `${words.join(" ")}${random(5) === 0 ? "?" : "."}`, tags: [word("tag"), word("tag")] };
  };
  const live = new Map<string, boolean>();
  const remember = async (isDoomed: boolean) => {
    const about = isDoomed ? subject : `service-${random(40)}`;
    live.set((await agent.remember({ ...noteOf(isDoomed), subject: about })).id, isDoomed);
  };
  const churn = async (doomedIn: number) => {
    await Promise.all(Array.from({ length: WRITES }, () => remember(random(10) < doomedIn)));
    const changes = [...live].map(([id, isDoomed]) => {
      const choice = random(20);
      if (choice === 0) return live.delete(id) && agent.forget({ id });
      return choice < 3 && agent.revise({ id, ...noteOf(isDoomed) });
    });
    await Promise.all(changes);
  };

  for (const purge of [1, 2]) {
    for (let round = 0; round < ROUNDS / 2; round++) {
      await churn(4);
      if (round === 1) await agent.snapshotCreate();
      if (round === 2 && purge === 1) await agent.rebuild();
    }
    const marks = Object.values(MARKS).flat();
    expect(wordsIn(dir, marks)).toEqual(marks);

    let isPurging = true;
    const purging = testHome({}, dir).json("forget", "--about", subject, "--purge");
    purging.catch(() => {}).then(() => (isPurging = false));
    while (isPurging) await remember(false);
    expect(await purging, `seed ${SEED}`).toMatchObject({ purgePending: false });
    for (const [id, isDoomed] of live) if (isDoomed) live.delete(id);

    expect(wordsIn(dir, marks), `seed ${SEED}`).toEqual([]);
    expect((await agent.status()).events.filter(({ type }) => type === "purge_rewrote")).toEqual([]);
    expect((await agent.list()).total).toBe(live.size);
    expect(node.parts.store.db.pragma("integrity_check", { simple: true })).toBe("ok");
  }
  expect(await agent.verify()).toMatchObject({ ok: true });
}, 240_000);

test("two processes that purge at once both finish", async () => {
  const node = testNode();
  const written = await Promise.all(MARKS.text.map((text) => as(node).remember({ text })));
  const home = testHome({}, node.parts.home.dir);
  const answers = await Promise.all(written.map(({ id }) => home.json("forget", id, "--purge")));
  expect(answers).toMatchObject([{ purgePending: false }, { purgePending: false }]);
  expect(wordsIn(node.parts.home.dir, MARKS.text)).toEqual([]);
});
