import { command } from "../command.js";

export const serve = command({
  summary: "Run this node: the HTTP API, a port for peers, and background sync",
  kind: "node",
  options: {
    "--api <address>": "HOST:PORT for the HTTP API, MCP and the dashboard (default: 127.0.0.1:7440)",
    "--allow-host <name>": { help: "A further name by which /mcp is reached, as through a proxy", repeats: true },
    "--listen <address>": "Open a port for peers: HOST:PORT (pinned TLS), http://HOST:PORT or unix:PATH",
    "--advertise <url>": "Where peers reach that port, if not at this machine's own address",
    "--quorum-writes <count>": "How many nodes, this one included, must have a write to confirm it (saved)",
    "--quorum-peers <urls>": { help: "The other members of the quorum, with commas (saved)", repeats: true },
    "--log-level <level>": "debug, info, warn, error or silent (FLEETMEM_LOG_LEVEL; default: info, warn at a terminal)",
    "--recover <keyfile>": "Become the node that `key export` saved, in a new home; its peers refill it",
    "--resume": "Take the flags that are not given from the last start that had --listen",
    "--tls-cert <file>": "A certificate chain from a CA, in PEM",
    "--tls-key <file>": "Its private key, in PEM",
  },
  examples: [
    "serve",
    "serve --listen 0.0.0.0:7441",
    "serve --listen http://127.0.0.1:7441 --advertise https://memory.example.com",
    "serve --listen 0.0.0.0:7441 --quorum-writes 2 --quorum-peers b.internal:7441,c.internal:7441",
  ],
  async run(cli, input) {
    await (await import("../serving/serve.js")).serveUntilStopped(cli, input);
    return undefined;
  },
});
