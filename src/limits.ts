const KIB = 1024;
const MIB = 1024 * KIB;
const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const DAY_MS = 24 * 60 * MINUTE_MS;

/** Every limit of size, count, rate and time. docs/limits.md lists those that users can meet. */
export const LIMITS = {
  // Names and text
  nameChars: 128,
  subjectChars: 256,
  keyChars: 512,
  memoryTextBytes: 64 * KIB,
  documentTextBytes: 1 * MIB,
  metaBytes: 64 * KIB,
  metaDepth: 32,
  tags: 64,
  tagChars: 128,
  idPrefixChars: 4,

  // Reads
  queryChars: 8 * KIB,
  recallResults: 200,
  listResults: 1000,
  alsoWorkspaces: 16,
  /** Later words of a query are ignored. */
  queryTerms: 256,
  /** Unknown words of one query that are checked for a typo. */
  queryTypos: 3,
  /** Words of one query whose inflections, compounds and longer forms are looked for. */
  queryGuesses: 12,

  // Embeddings
  /** Texts in one request. With chunks under 1 KiB it is far inside OpenAI's 2,048 inputs and 300,000 tokens. */
  embeddingBatch: 32,
  /** About 100 KiB. The rest of a longer document is found by its words alone. */
  chunksPerRecord: 128,
  vectorDimensions: 8192,
  embedderAnswerBytes: 16 * MIB,
  embedderRequestMs: 20 * SECOND_MS,
  modelDownloadMs: 10 * MINUTE_MS,
  /** How long a recall waits for its query's vector, and how long if a local model must first be loaded. */
  queryEmbeddingMs: 750,
  modelLoadMs: 5 * SECOND_MS,
  /** How long a write that asks for similar memories waits for its text's vector. */
  similarEmbeddingMs: 300,
  /** How long a recall for a prompt waits, for a model that is loaded. */
  promptEmbeddingMs: 150,
  /** After the embedder fails a recall, the process's recalls leave it alone for this long. */
  embedderRestMs: 2 * SECOND_MS,
  embeddingAttempts: 4,
  embeddingBackoffFirstMs: 250,
  embeddingBackoffMaxMs: 15 * SECOND_MS,
  /** The longest Retry-After that is obeyed. */
  embedderPauseMaxMs: 5 * MINUTE_MS,
  embeddingPollMs: 200,

  // Shared state and decisions
  pathChars: 512,
  /** One name in a path: what file systems allow. */
  pathPartBytes: 255,
  pathsRead: 64,
  /** Appends that no write has taken in yet. The next write names each as a parent. */
  documentAppends: 5000,
  documentPageChars: 8 * MIB,
  /** One call of `state init`. The command sends a larger folder in several. */
  initDocuments: 500,
  initBatchBytes: 1 * MIB,
  mirrorPollMs: 500,
  diffLines: 1000,
  alternatives: 64,
  alternativeBytes: 8 * KIB,
  relatedDecisions: 3,
  writeBackDecisions: 100,

  // Tasks and messages
  taskTitleBytes: 2 * KIB,
  /** A task fits in an environment variable, with every character escaped. */
  taskDetailBytes: 16 * KIB,
  taskResultBytes: 64 * KIB,
  taskDependencies: 100,
  taskPriority: 1_000_000,
  taskLeaseMs: 5 * MINUTE_MS,
  taskLeaseLeastMs: 1 * SECOND_MS,
  taskLeaseMostMs: 30 * MINUTE_MS,
  /** How often a claimant tries for a task that others want too, and its first pause. */
  claimTries: 8,
  claimBackoffMs: 8,
  /** After it has met another, a claimant chooses among this many equally urgent tasks, for this long. */
  claimChoices: 32,
  contentionMs: 1 * SECOND_MS,
  /** How often a waiter asks after a lease that may have run out, and syncs if no worker does. */
  waitPollMs: 1 * SECOND_MS,
  waitMs: 30 * SECOND_MS,
  waitMostMs: 7 * DAY_MS,
  /** For a token or an MCP client. Their own timeouts are a minute. */
  remoteWaitMs: 45 * SECOND_MS,
  waitEvents: 100,
  /** Between `task run` asking a command to stop and ending it, and how much of its output is kept. */
  commandGraceMs: 5 * SECOND_MS,
  commandOutputChars: 4000,
  messageBytes: 64 * KIB,
  /** A message to all is unread for this long, so that a new agent does not start with every old one. */
  broadcastLifeMs: 30 * DAY_MS,
  /** `who` looks at the frames of this long, up to this many. */
  activeMs: DAY_MS,
  activeFrames: 20_000,

  // Voting
  voters: 65,
  ballotTasks: 256,
  ballotHops: 8,
  votesPerPage: 1000,
  enlistmentsKept: 64,
  votersRetryMs: 5 * SECOND_MS,

  // Frames
  frameChanges: 1000,
  /** A frame with its bodies. */
  parcelBytes: 8 * MIB,
  /** A hybrid time further ahead of the local clock than this is never adopted. */
  clockLeadMs: 5 * MINUTE_MS,
  /** How far a memory's time may step past the clock, to stay after the others of its session. */
  stampLeadMs: 1000,
  /** A repeat that moves an expiry on by less than this, and by under a tenth of its length, is a retry. */
  expiryRetryMs: MINUTE_MS,
  /** A record that was written this far ahead of the local clock is listed last, not first. */
  misdatedMs: DAY_MS,

  // Store
  busyTimeoutMs: 15 * SECOND_MS,
  /** How often a writer looks for the lock while another process holds it. */
  lockPollMs: 2,
  /** How long a call waits for the lock only to note how far it has synced, or the like. */
  bookkeepingWaitMs: 1 * SECOND_MS,
  /** How long a listener holds a peer's frames for a stuck lock. It is within a fresh read's deadline. */
  lockedAnswerMs: 1500,
  /** The most work of one bulk transaction, in short memories, and how long it should hold the write lock. */
  bulkCost: 2000,
  bulkHoldMs: 60,
  /** A second thread splits texts for the index once bulk work has brought this many, in jobs of this size, until it idles. */
  splitThreadAfter: 2048,
  splitJobRecords: 64,
  splitThreadIdleMs: 2 * SECOND_MS,
  /** Frames from a peer that are less work than this share a commit with other writes. */
  lightCost: 100,
  eventsKept: 200,

  // Import
  importBatchRecords: 500,
  importBatchBytes: 1 * MIB,
  /** One line, row or page. A document at its limit fits, with every character escaped. */
  importRecordChars: 8 * MIB,
  /** The format is told from this much of a file, and a table's header must be within these lines. */
  importHeadBytes: 64 * KIB,
  importTitleLines: 50,
  importPageLines: 100_000,
  /** How often the lines of one page may be looked at, in all. An ordinary page takes two or three looks a line. */
  importPageLooks: 3_000_000,
  /** What each piece of a page repeats: of a heading, of the words before its list, and of the page's properties. */
  importHeadingChars: 160,
  importLeadInChars: 300,
  importJoinedChars: 1000,
  importSharedChars: 2 * KIB,
  /** A page's memories may come to this many times its size, and so much more. */
  importPageGrowth: 50,
  importPageRoomChars: 1 * MIB,
  /** A sync does not parse a file up to this size again while its bytes are the same. */
  importWholeBytes: 1 * MIB,
  /** The files of one source that a sync follows. */
  importPathChars: 4 * KIB,
  importFiles: 100_000,
  importWatchMs: 1 * SECOND_MS,
  /** How long after a turn's last line its hook may have stored it. */
  importHookLagMs: 10 * SECOND_MS,
  importYamlAliases: 1000,
  /** How many records may wait for a date that shows whether the day or the month comes first. */
  importLookaheadRecords: 10_000,
  importRivals: 64,
  importCountsInMemory: 100_000,
  importSkipsListed: 10_000,
  exportPageRecords: 500,

  // Sync
  batchEntries: 4096,
  /** A message takes no further whole frame once it holds this many frames, bytes or changes. */
  batchFrames: 512,
  batchBytes: 1 * MIB,
  batchChanges: 2000,
  /** A link starts with smaller messages, then fits them to this time. */
  batchFirstBytes: 128 * KIB,
  batchLeastBytes: 16 * KIB,
  batchTargetMs: 4 * SECOND_MS,
  /** A receiver checks and stores this many new frames, or changes, at a time. */
  pieceFrames: 256,
  pieceChanges: 1000,
  peerMessageBytes: 24 * MIB,
  /** Shared workspaces, past which a node makes no new one. */
  workspaces: 10_000,
  /** The longest list of logs that release 1 accepts, the roster's included, and the longest that later releases do. */
  workspacesPerMessage: 10_000,
  workspacesPerLongList: 65_535,
  cursorsOffered: 4,
  bodiesWanted: 64,
  grantChain: 32,
  namesInGrant: 1000,
  quorumPeers: 64,
  /** A challenge is spent once its request has arrived, so it must outlast the longest upload. */
  challengeLifeMs: 11 * MINUTE_MS,
  /** An answer may take this long to begin, and goes on while each such period brings `peerProgressBytes`. */
  peerRequestMs: 15 * SECOND_MS,
  peerProgressBytes: 8 * KIB,
  /** The largest frame takes this long at 14 KB/s. */
  peerUploadMs: 10 * MINUTE_MS,
  idleConnectionMs: 4 * SECOND_MS,
  longPollMs: 25 * SECOND_MS,
  /** How long news that a peer probably has already waits, so that a mesh does not echo every write at once. */
  echoDelayMs: 1 * SECOND_MS,
  /** Links take turns: the longest turn, the pause after one, and the quiet after which a push needs none. */
  rotaTurnMs: 2 * SECOND_MS,
  rotaPauseMs: 40,
  rotaQuietMs: 250,
  /** From so many links on, a mesh has a lead. The other links then wait until no frame has come for this long. */
  linksForLead: 4,
  rotaLullMs: 5 * SECOND_MS,
  /** A quorum write that has asked only the quickest peers asks the others after this, and twice their usual time. */
  hedgeMs: 10,
  /** How long the notes of who has begun a long poll gather, to share a commit. */
  waitNotesMs: 100,
  /** In a mesh, the least time that a peer has to send lacking frames, and how long an exchange waits for its turn. */
  askingTurnMs: 2 * SECOND_MS,
  askingWaitMs: 8 * SECOND_MS,
  oneShotMs: 1 * SECOND_MS,
  /** On a distant link a quorum write or a fresh read gets this many round trips instead, up to the longest deadline. */
  quorumDeadlineMs: 2 * SECOND_MS,
  deadlineRoundTrips: 8,
  longestDeadlineMs: 10 * SECOND_MS,
  backoffFirstMs: 250,
  /** A one-shot command pays for each try with its user's time, so it backs off further than the worker. */
  backoffMaxMs: 30 * SECOND_MS,
  workerBackoffMaxMs: 5 * SECOND_MS,
  /** Frames that came from a peer are acknowledged to it once this many have gathered, or with the next write. */
  unacknowledgedFrames: 64,
  /** Rounds in a row that move nothing, after which a catch-up gives up. */
  stalledRounds: 8,
  openChallenges: 100_000,
  inviteLifeMs: DAY_MS,
  /** Local workspaces that one result explains. */
  localNoticesShown: 10,
  inviteUses: 1_000_000,
  /** How long after its last call an ephemeral node is still listed and waited for. */
  ephemeralSilenceMs: 60 * MINUTE_MS,
  capabilities: 256,
  visitorsListed: 10_000,
  /** How many of the members that a recovering node waits for it names in each answer. */
  awaitedListed: 16,
  /** A fresh read says so if a document's owner has been out of touch for longer. */
  ownerSilenceMs: 60 * MINUTE_MS,
  /** The latest frames of a workspace in which it looks for the nodes that the owner works on. */
  ownerFramesSearched: 500,

  // Retention and recovery
  /** Long work holds the write lock or the event loop for about this long, then makes way. */
  sliceMs: 20,
  forgetsPerFrame: 100,
  gcEveryMs: DAY_MS,
  gcEveryMinMs: 1 * MINUTE_MS,
  gcPauseMs: DAY_MS,
  /** A longer gap between two notes of the time counts as a jump of the clock. */
  clockJumpMs: 7 * DAY_MS,
  clockNoteMs: 60 * MINUTE_MS,
  gcSnapshotsKept: 3,
  manualSnapshotsKept: 10,
  backupEveryMinMs: 1 * SECOND_MS,
  backupRetryMs: 5 * MINUTE_MS,
  /** How much longer than `backup.every` a write may wait for a backup before that is overdue. */
  backupGraceMs: 60 * MINUTE_MS,
  draftLifeMs: 60 * MINUTE_MS,
  /** How often a purge tries to empty the WAL before it leaves that for later. */
  walTries: 10,
  /** A reader that leaves a larger WAL behind checkpoints it. */
  walBacklogBytes: 16 * MIB,
  /** How long a call waits for another process to finish a purge. */
  purgeWaitMs: 2 * MINUTE_MS,
  /** The same for a collection. After that it collects beside the other. */
  collectWaitMs: 2 * MINUTE_MS,
  /** How long a purge waits for a reader of an earlier moment, and how often it goes over what was written meanwhile. */
  wipePatienceMs: 2 * SECOND_MS,
  wipeRounds: 100,
  /** The most pages that it checkpoints or wipes under the write lock, and between two flushes. */
  wipeLockedPages: 2000,
  wipeFlushPages: 1000,
  upkeepRetryMs: 5 * SECOND_MS,
  upkeepRestMaxMs: 10 * MINUTE_MS,
  auditEntries: 10_000,
  problemsListed: 100,
  /** The largest message from a peer, in base64. */
  bundleLineBytes: 33 * MIB,
  keyBackupBytes: 64 * MIB,

  // A listener's fairness to its peers
  /** Requests that one peer may have open. Further ones are refused. */
  peerExchangesOpen: 128,
  peerWaitsOpen: 16,
  peerTurnsAtOnce: 4,
  /** An exchange that moves more than this is bulk work, of which a listener does only so much at once. */
  lightEntries: 32,
  lightBytes: 256 * KIB,
  bulkTurnsAtOnce: 2,

  // A relay on PostgreSQL
  /** For each replica, which also holds one for LISTEN. */
  databaseConnections: 8,
  databaseStatementMs: 15 * SECOND_MS,
  /** How many calls may share one statement or commit. */
  callsGathered: 256,
  appendsAtOnce: 2,
  /** How often a replica reads every head, in case a notification was lost. */
  headSweepMs: 5 * SECOND_MS,
  listenRetryMs: 1 * SECOND_MS,
  /** How long a replica keeps its note of who has called before it saves it. */
  visitsSaveMs: 1 * SECOND_MS,
  /** How soon a replica learns that another has found the database to be an old copy. */
  refillCheckMs: 1 * SECOND_MS,
  relayUpkeepMs: 10 * SECOND_MS,
  /** Collection, checks and copies go through a database this many rows at a time. */
  relayPageRows: 500,

  // Guard
  /** The tolerance of the fallback policy that `join` sets. */
  joinToleranceMs: DAY_MS,
  guardRetryMs: 5 * SECOND_MS,
  /** For one agent in one workspace. Further stale reads share one obligation, which watches the whole workspace. */
  openObligations: 200,
  closedObligationsKept: 1000,
  noteBytes: 4 * KIB,

  // Episodes
  episodeLifeMs: 90 * DAY_MS,
  /** What an episode keeps of a prompt and of an answer, and how many of the changed files it names. */
  episodeAskedChars: 800,
  episodeAnsweredChars: 1600,
  episodeFiles: 20,
  sessionsListed: 200,
  /** For one prompt: how much of it is looked at, and the most that is recalled. */
  promptChars: 2000,
  promptMatches: 3,
  promptTokens: 400,

  // Capture and the extractor
  /** Their turns fit in one frame. */
  captureMessages: 1000,
  /** A turn that has grown by up to this many messages is known for the one that was stored before. */
  captureUnfinished: 8,
  /** Within `clientCallMs`, with a quorum's deadline on each side. */
  captureWaitMs: 30 * SECOND_MS,
  captureWaitPollMs: 20,
  factsPerEpisode: 8,
  factChars: 500,
  /** The memories that are shown beside a turn. */
  extractorMemories: 10,
  /** With room for a model that thinks aloud. */
  extractorAnswerTokens: 4096,
  extractorAnswerBytes: 256 * KIB,
  extractorRequestMs: 2 * MINUTE_MS,
  extractorAttempts: 3,
  extractorBackoffFirstMs: 500,
  extractorBackoffMaxMs: 1 * MINUTE_MS,
  /** The longest Retry-After that is obeyed. */
  extractorPauseMaxMs: 60 * MINUTE_MS,
  /** The longest pause that a short-lived process sits out. */
  extractorPatienceMs: 10 * SECOND_MS,
  extractorPollMs: 200,

  // Preflight and brief
  /** Items a section, in the text and in the lists. */
  preflightShown: 5,
  preflightListed: 50,
  preflightLineChars: 160,
  /** Recent means this many commits, and as many records. The commits are sought among the author's latest. */
  preflightArtifacts: 20,
  preflightCommits: 1000,
  preflightGitMs: 5 * SECOND_MS,
  preflightFolders: 64,
  preflightFiles: 200_000,
  preflightFileBytes: 32 * MIB,
  preflightBytes: 512 * MIB,
  briefTokens: 1900,
  briefTokensLeast: 20,
  briefTokensMost: 100_000,
  /** All that a start-of-session hook prints, and how long it waits for its input. */
  hookBytes: 8000,
  hookInputMs: 500,
  /** Clients end a hook after 10 seconds. */
  hookMs: 8 * SECOND_MS,
  /** For the hooks of a prompt and of a turn's end, which the user waits for. */
  turnHookMs: 4 * SECOND_MS,
  /** How long a hook waits for a locked database, and for git. */
  hookLockMs: 1 * SECOND_MS,
  hookGitMs: 1500,
  /** How much of a transcript's end is read, and how much if only that has the prompt. */
  hookTailBytes: 1 * MIB,
  hookSearchBytes: 32 * MIB,
  hookSeen: 2000,
  hookNoteLifeMs: 7 * DAY_MS,
  /** How long after a window's first hook its MCP server may start. */
  serverStartLagMs: 30 * SECOND_MS,
  /** How long `setup` waits for the server that it registered to answer. */
  setupProbeMs: 30 * SECOND_MS,

  // Service
  /** One call of a service manager. systemd gives a process 90 s to stop. */
  serviceCommandMs: 2 * MINUTE_MS,
  /** For `serve` to be ready, or to have ended. */
  serviceWaitMs: 30 * SECOND_MS,
  servicePollMs: 100,

  // Worker
  leaseMs: 15 * SECOND_MS,
  leaseRenewMs: 3 * SECOND_MS,
  /** How often a long-lived process looks for commits by other processes. */
  changePollMs: 100,

  // HTTP API
  /** Also one MCP message. A document at its limit fits, with every character escaped. */
  httpBodyBytes: 8 * MIB,
  /** The URL and the headers together. The longest query fits, with every byte escaped. */
  httpHeadBytes: 128 * KIB,
  jsonDepth: 64,
  jsonContainers: 500_000,
  /** For each token, unless it was made with a rate of its own. */
  httpRequestsPerSec: 50_000,
  httpRateBuckets: 100_000,
  httpRequestMs: 2 * MINUTE_MS,
  /** Longer than a proxy's usual minute, so that the other side closes an idle connection first. */
  httpKeepAliveMs: 75 * SECOND_MS,
  httpShutdownMs: 5 * SECOND_MS,
  streamsPerToken: 256,
  streamHeartbeatMs: 15 * SECOND_MS,

  // Dashboard
  signInLifeMs: 5 * MINUTE_MS,
  dashboardSessionMs: 12 * 60 * MINUTE_MS,
  /** Memories that "all that match" can select, and that one call changes. */
  selected: 200_000,
  curatedAtOnce: 500,
  /** Of one chain of replacements. */
  chainListed: 200,
  /** An hour of lag and writes. */
  trendSampleMs: 5 * SECOND_MS,
  trendSamples: 720,
  changesPerPage: 1000,
  clientCallMs: MINUTE_MS,
  /** How long a command waits for the home's resident to take a call, before it opens a node of its own. */
  residentAcceptMs: 100,
  /** A new worker listens only after this, since its own client's first call comes first. */
  residentDelayMs: 250,

  // Doctor and logs
  doctorLinkMs: 10 * SECOND_MS,
  doctorSkewMs: MINUTE_MS,
  /** Free space that a node should have, beyond room for one snapshot. */
  doctorSpareBytes: 64 * MIB,
  /** How long a write may go without being in a snapshot. */
  doctorSnapshotMs: 7 * DAY_MS,
  logWatchMs: 2 * SECOND_MS,
  /** While this much waits for the log's reader, further lines are dropped. */
  logBacklogBytes: MIB,

  // Vaults
  vaults: 16,
  vaultWorkspaces: 256,
  vaultLocationChars: 4 * KIB,
  /** A segment is ended once it holds this much, unpacked. One that is larger than the second is refused. */
  segmentBytes: 2 * MIB,
  segmentMostBytes: 64 * MIB,
  /** This many small segments of about one size become one. */
  segmentsMerged: 8,
  vaultMergesASync: 32,
  /** Files that are fetched or deleted at once. */
  vaultTransfers: 8,
  /** The writers that a segment tells of, and those that a report names. */
  vaultWriters: 1000,
  vaultWritersShown: 8,
  vaultProblemsShown: 3,
  /** How long the worker gathers writes for one segment. */
  vaultGatherMs: 2 * SECOND_MS,
  /** Beside a worker, a read looks into a folder unless that was done this recently. */
  vaultCurrentMs: 1 * SECOND_MS,
  folderPollMs: 10 * SECOND_MS,
  /** Also how long a bucket is left alone after a failure. */
  bucketPollMs: 30 * SECOND_MS,
  /** How often an unreadable file is tried again while it does not change. */
  vaultRetryMs: 1 * MINUTE_MS,
  /** However short the grace period, a draft may be another process's for this long. */
  vaultDraftMs: 1 * MINUTE_MS,
  bucketTries: 4,
  bucketBackoffMs: 100,
  bucketTransferMs: 5 * MINUTE_MS,

  // MCP
  /** The records of one result, as JSON. With their text form it stays under the 25,000 tokens that clients allow. */
  mcpResultBytes: 36 * KIB,
  /** A longer text is read in parts. */
  mcpTextBytes: 32 * KIB,
  mcpSessions: 1000,
  mcpSessionsPerToken: 256,
  mcpResourcePollMs: 500,
  mcpSubscriptions: 1000,
  similarMemories: 3,
  /** Memories that one memory replaces. */
  replaces: 100,
  reviewGroups: 200,
  /** How many of a workspace's newest memories `review` compares with earlier ones. */
  reviewedMemories: 5000,
  /** How long a command works on the index after an upgrade before it answers. A worker does the rest. */
  reindexFirstMs: 100,
  /** The worker turns to purges between stints of this length. */
  reindexStintMs: 30 * SECOND_MS,
} as const;
