import { command } from "../command.js";

export const dashboard = command({
  summary: "Print and open a one-time sign-in link for the dashboard",
  kind: "node",
  options: {
    "--agent <name>": "The name that your changes bear (FLEETMEM_AGENT; default: operator)",
    "--read-only": "A session that can change nothing",
    "--url <url>": "Where the browser reaches the API, as through a tunnel or a proxy",
    "--print": "Only print the link",
  },
  examples: ["dashboard", "dashboard --print --read-only --url https://memory.example.com"],
  async run(cli, { agent, print, ...input }) {
    const link = await cli.call("dashboardLink", input, typeof agent === "string" ? { agent } : {});
    const { openInBrowser, requireServing } = await import("../steps/browser.js");
    if (input.url === undefined) await requireServing(link.url);
    if (!print && !cli.out.isJson && process.stdout.isTTY) await openInBrowser(link.url);
    return link;
  },
  render({ url, agent, expiresAt }, _, { out }) {
    const minutes = Math.round((Date.parse(expiresAt) - Date.now()) / 60_000);
    out.note(`This link signs in as ${agent}. It works once, within ${minutes} minutes.`);
    return url;
  },
});
