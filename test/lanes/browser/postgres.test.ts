import { expect, test } from "vitest";
import { testHome } from "../../support/processes.js";
import { usePostgres } from "../postgres/relays.js";
import { click, inspect, newPage, sees, signIn } from "./pages.js";

const postgres = usePostgres();

test("a hub on PostgreSQL has a Fleet view, whose sessions every replica knows", async () => {
  const [hub, edge] = [testHome({ FLEETMEM_STORE: await postgres.createDatabase() }), testHome()];
  const [first, second] = [await hub.serve(), await hub.serve()];
  await edge.join(hub, "laptop");
  await edge.json("remember", "Deploys need the VPN.");
  await edge.json("sync");
  const { page, url } = await signIn(hub);
  await sees(page, "The fleet is caught up");
  await page.getByRole("row", { name: "ops" }).waitFor();
  expect(await page.getByRole("navigation").getByRole("link").allInnerTexts()).toEqual(["Fleet"]);
  await inspect(page, "postgres", ["fleet"]);

  const { token } = JSON.parse(await page.evaluate(() => localStorage.getItem("fleetmem.session")));
  const statusOf = async (api, name, bearer = token) =>
    (await fetch(`${api}/v1/calls/${name}`, { method: "POST", headers: { authorization: `Bearer ${bearer}` } })).status;
  const unusedCode = (await hub.json("dashboard")).url.split("=")[1];
  const tries = [
    statusOf(first.api, "status"),
    statusOf(second.api, "invite"),
    statusOf(first.api, "status", unusedCode),
  ];
  expect(await Promise.all(tries)).toEqual([200, 400, 401]);
  const other = await newPage();
  await other.goto(url);
  await sees(other, "was used already");
  await click(page, "Sign out");
  await sees(page, "Sign in to fleetmem");
  expect(await statusOf(first.api, "status")).toBe(401);
});
