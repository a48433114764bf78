import { putDecision } from "../../src/features/decisions/decisions.js";
import { putDocument } from "../../src/features/documents/document.js";
import { putProposal } from "../../src/features/documents/proposals.js";
import { putMemory } from "../../src/features/memory/remember.js";
import type { Draft } from "../../src/log/compose.js";
import { ACTION } from "../../src/log/header.js";
import { randomRecordId } from "../../src/log/ids.js";
import { type FrameId, type RecordId, workspaceName } from "../../src/names.js";
import { TEXTS, type TextMaker, words } from "./texts.js";
import { AUTHOR, type Focus, PATH, SUBJECT, TOPIC, type World } from "./world.js";

/** One way in which a home or a call can be large. */
export interface Dimension {
  /** It is measured at this size and at ten times this size. */
  usual: number;
  /** What the calls carry at a size. */
  focus?(size: number): Partial<Focus>;
  /** Adds to a home that has one memory, one document and one decision. */
  fill?(world: World, size: number): unknown;
  /** True if only the operations that carry text are measured. */
  isText?: boolean;
}

const times = <Item>(count: number, make: (n: number) => Item): Item[] =>
  Array.from({ length: count }, (_, n) => make(n));
const line = (n: number): string => `Step ${n}: ${words(60 * (n + 1)).slice(-60)}`;
const newId = ({ node }: World): RecordId => randomRecordId(node.parts.random);

function memory(world: World, n: number, more = {}): Draft {
  return putMemory(newId(world), { text: line(n), subject: SUBJECT, at: Date.UTC(2025, 0) + n, ...more });
}

function document(path: string, text: string, parents: FrameId[] = []): Draft {
  return putDocument(AUTHOR.workspace, { path, text, owner: AUTHOR.agent }, parents);
}

/** Decisions that each supersede the `reach` before them, from the home's first decision on. */
async function decisions(world: World, size: number, reach: number): Promise<void> {
  const ids = (await world.call.decisions()).results.map(({ id }) => id);
  world.write(
    times(size, (n) => {
      const supersedes = ids.slice(Math.max(0, ids.length - reach));
      const id = newId(world);
      ids.push(id);
      return putDecision(id, { number: n + 2, decision: line(n), rationale: "Tried", at: n, supersedes });
    }),
  );
}

function text(make: TextMaker): Dimension {
  return {
    usual: 40_000,
    isText: true,
    // A memory and a query have lower limits than a document.
    focus: (bytes) => ({
      page: `${TOPIC} a${make(bytes)}z`,
      text: `${TOPIC} a${make(bytes / 7)}z`,
      query: `${TOPIC} a${make(bytes / 50)}z`,
    }),
  };
}

export const DIMENSIONS: Record<string, Dimension> = {
  memories: {
    usual: 300,
    fill: (world, size) => world.write(times(size, (n) => memory(world, n))),
  },
  subjects: {
    usual: 100,
    fill: (world, size) => world.write(times(size, (n) => memory(world, n, { subject: `service-${n}` }))),
  },
  sessions: {
    usual: 100,
    fill: (world, size) =>
      world.write(
        times(size, (n) => memory(world, n)),
        (n) => ({ session: `run-${n}` }),
      ),
  },
  workspaces: {
    usual: 30,
    fill: (world, size) =>
      world.write(
        times(size, (n) => memory(world, n)),
        (n) => ({ workspace: workspaceName(`project-${n}`) }),
      ),
  },
  "pins and markers": {
    usual: 100,
    fill: (world, size) =>
      world.write(times(size, (n) => memory(world, n, { pin: true, text: `PENDING REPLY ${line(n)}` }))),
  },
  versions: {
    usual: 100,
    async fill({ call, focus }, size) {
      let base = (await call.stateRead({ paths: [PATH] })).documents[0]?.version;
      for (let n = 0; n < size; n++) {
        await call.revise({ id: focus.memory, text: `${TOPIC} ${line(n)}` });
        base = (await call.stateWrite({ path: PATH, text: `${TOPIC} ${line(n)}`, base })).version;
      }
    },
  },
  appends: {
    usual: 300,
    fill: (world, size) => world.write(times(size, (n) => ({ ...document(PATH, line(n)), action: ACTION.append }))),
  },
  conflicts: {
    usual: 10,
    async fill(world, size) {
      const id = world.focus.memory as RecordId;
      const first = (await world.call.get({ id })).version as FrameId;
      const base = (await world.call.stateRead({ paths: [PATH] })).documents[0]?.version as FrameId;
      const edit = (n: number): string => `${TOPIC} ${words(4000)} ${n}`;
      world.write(times(size, (n) => putMemory(id, { text: edit(n), subject: SUBJECT, at: n }, [first])));
      world.write(times(size, (n) => document(PATH, edit(n), [base])));
    },
  },
  documents: {
    usual: 100,
    fill: (world, size) => world.write(times(size, (n) => document(`notes/page-${n}.md`, line(n)))),
  },
  decisions: { usual: 100, fill: (world, size) => decisions(world, size, 0) },
  supersessions: { usual: 100, fill: (world, size) => decisions(world, size, 3) },
  proposals: {
    usual: 30,
    focus: () => ({ page: `${TOPIC} ${words(4000)}` }),
    fill: (world, size) =>
      world.write(times(size, (n) => putProposal(newId(world), { path: PATH, text: `${world.focus.page}\n${n}` }))),
  },
  obligations: { usual: 30, fill: (world, size) => world.readCutOff(size) },
  tokens: {
    usual: 30,
    async fill({ call }, size) {
      for (let n = 0; n < size; n++) await call.tokenCreate({ agent: `agent-${n}` });
    },
  },
  tags: { usual: 6, isText: true, focus: (size) => ({ tags: times(size, (n) => `tag-${n}`) }) },
  meta: {
    usual: 300,
    isText: true,
    focus: (size) => ({ meta: Object.fromEntries(times(size, (n) => [`field-${n}`, n])) }),
  },
  ...Object.fromEntries(Object.entries(TEXTS).map(([kind, make]) => [`text: ${kind}`, text(make)])),
};
