import type { PlantedBug } from "./bundle.js";

/** Each is planted alone in a bundle of the sources, and the simulator must catch it. */
export const PLANTED_BUGS: PlantedBug[] = [
  {
    name: "a cursor moves before its frames are stored",
    file: "src/log/sqlite-log.ts",
    find: "    const costs = ",
    replace: "    if (parcels.length > 0) await this.append({ workspace, parcels: [], from });\n    const costs = ",
  },
  {
    name: "an acknowledgement counts twice",
    file: "src/sync/client/poll.ts",
    find: "poll.peers.add(session.peer);",
    replace: "poll.peers.add(session.peer).add(link.address);",
  },
  {
    name: "a cursor on another chain is trusted",
    file: "src/sync/protocol/sending.ts",
    find: "if (chain === cursor.chain)",
    replace: "if (chain !== undefined)",
  },
  {
    name: "a frame that came as an id alone is skipped",
    file: "src/sync/protocol/receiving.ts",
    find: 'if (typeof entry === "string") break;',
    replace: 'if (typeof entry === "string") { checked.ids.push(id); continue; }',
  },
  {
    name: "a fresh read asks one node too few",
    file: "src/sync/peers/quorum.ts",
    find: "size - writes + 1",
    replace: "size - writes",
  },
  {
    name: "a restored member counts toward a fresh read at once",
    file: "src/sync/peers/quorum.ts",
    find: "if (since === null || !quorum) return true;",
    replace: "return true;",
    fromSeed: 4551,
  },
  {
    name: "a concurrent edit beats a forget",
    file: "src/records/fold.ts",
    find: " || versions.some((version) => version.action === ACTION.forget)",
    replace: "",
  },
  {
    name: "the latest edit wins, and the other vanishes",
    file: "src/records/record.ts",
    find: "if (shown && folded.heads.length > 1)",
    replace: "if (false)",
  },
  {
    name: "a body that arrives after its purge is kept",
    file: "src/records/projector.ts",
    find: "this.records.history(after) : [added]",
    replace: "this.records.history(after) : []",
  },
  {
    name: "collection erases live bodies",
    file: "src/records/projector.ts",
    find: ".filter((version) => !live.has(version))",
    replace: ".filter((version) => !live.has(version) || version.hasBody)",
  },
  {
    name: "a timeout ignores the bytes that are arriving",
    file: "src/sync/client/channel.ts",
    find: "if (received < LIMITS.peerProgressBytes)",
    replace: "if (true)",
  },
  {
    name: "a large request gets no more time than a small one",
    file: "src/sync/protocol/message-size.ts",
    find: "Math.max(requestBytes / this.bytes, 1)",
    replace: "1",
  },
  {
    name: "a recovered hub vouches once any one member is back",
    file: "src/sync/protocol/refill.ts",
    find: "awaited.length > 0 || !isRosterCurrent",
    replace: "!isRosterCurrent",
  },
  {
    name: "a workspace passes to a node whose grant does not cover it",
    file: "src/sync/protocol/sending.ts",
    find: "roster.mayRead(self, workspace) && roster.mayRead(peer, workspace)",
    replace: "roster.mayRead(self, workspace) || roster.mayRead(peer, workspace)",
  },
  {
    name: "a narrow admin's revocation of a wider node is honoured",
    file: "src/roster/revocations.ts",
    find: "const scope = heldAt(grants.get(signer)?.filter((grant) => grant.admin) ?? [], time);",
    replace: "const scope = [{ workspaces: null, write: true, agents: null, admin: true }];",
  },
  {
    name: "a read does not count the frames that it cannot read",
    file: "src/sync/peers/freshness.ts",
    find: "const unread = unreadIn(store, workspace);",
    replace: "const unread = 0;",
  },
  {
    name: "a key used on two nodes makes two memories",
    file: "src/features/memory/remember.ts",
    find: "const id = keyedMemoryId(author, memory.subject, key);",
    replace: "const id = randomRecordId(parts.random);",
  },
  {
    name: "a minority of voters is counted as enough",
    file: "src/sync/voting/tally.ts",
    find: 'if (yes >= need) return "agreed";',
    replace: 'if (yes >= Math.max(need - 1, 1)) return "agreed";',
    inTasks: true,
  },
  {
    name: "a lease is kept only in memory",
    file: "src/sync/voting/sqlite-ledger.ts",
    find: "    const { store, clock, isClosed } = this;",
    replace: `    const { store, clock, isClosed } = this;
    store.hasVoted ??= store.write(() => store.sql("UPDATE votes SET vote = json_set(vote, '$.leases', json('[]'))").run());`,
    inTasks: true,
  },
  {
    name: "a voter does not check the fence of a renewal or a finish",
    file: "src/sync/voting/vote.ts",
    find: "return standingFence(vote) > fence;",
    replace: "return false;",
    inTasks: true,
  },
  {
    name: "a restored voter votes at once",
    file: "src/store/settings.ts",
    find: "return { unsureSince: nowMs };",
    replace: "return {};",
    inTasks: true,
  },
];
