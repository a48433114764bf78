import { expect, test } from "vitest";
import { as, testNode } from "../../../test/support/nodes.js";

test("the brief has no empty section, says nothing twice, and leaves out what was replaced", async () => {
  const node = testNode();
  const ops = as(node);
  expect((await ops.brief()).text).toMatch(/^[^#]*no records[^#]*$/);
  await ops.decide({ decision: "Use one queue", rationale: "Simpler." });
  await ops.remember({ text: "PENDING REPLY to the vendor" });
  const { id } = await ops.remember({ text: "Install with npm." });
  await ops.remember({ text: "Install with pnpm.", replaces: [id] });
  for (const session of ["a", "b"]) await as(node, { session }).remember({ text: "Deploys need the VPN." });
  const { text } = await ops.brief();
  expect(text.match(/^#.*/gm)).toEqual(["## Pending Response Markers", "## Recent Decisions", "## Memories"]);
  expect(text.match(/one queue|vendor|\bp?npm|VPN/g)).toEqual(["vendor", "one queue", "VPN", "pnpm"]);
});

test("an old rule and what touches the last session outrank newer notes, and an outdated rule does not", async () => {
  const node = testNode();
  const ops = as(node);
  await ops.remember({ text: "Never store amounts as floats.", subject: "money", at: "2020-01-01" });
  await ops.remember({ text: "Releases must be signed with the GPG key.", subject: "releases", at: "2020-01-02" });
  for (let shelf = 0; shelf < 80; shelf++) {
    await ops.remember({ text: `Shelf ${shelf} holds part ${7 * shelf}.`, subject: `shelf ${shelf}` });
    if (shelf === 50) await ops.remember({ text: "The ledger export skips voided invoices.", subject: "ledger" });
  }
  await ops.remember({ text: "Releases are now signed with Sigstore, not the GPG key.", subject: "releases" });
  await ops.episodeAdd({ asked: "Why are voided invoices missing from the ledger?" });
  const { text } = await ops.brief({ personal: "personal" });
  expect(text).toMatch(/^## Where the Last Sessions Stopped\n.*Why are voided.*Sigstore.*Never store amounts/s);
  expect(text).toContain("skips voided invoices");
  expect(text).not.toContain("must be signed");
});
