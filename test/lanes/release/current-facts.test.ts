import { describe, expect, test } from "vitest";
import { CURRENT, RELEASES } from "./builds.js";
import { homeOf, upgraded } from "./homes.js";

describe.each(RELEASES)("a node of $name beside one that replaces memories", (release) => {
  test("agrees on the digest, and after its upgrade knows what was replaced and finds its texts by the new terms", async () => {
    const [hub, edge] = [homeOf(CURRENT), homeOf(release)];
    await hub.serve();
    await edge.join(hub, "edge");
    const budget = await edge.json("remember", "⚠️ Die Datenbanksicherung kostet 12,500 euros.");
    const gone = await edge.json("remember", "⚠️ Internationalisation needs v2.10.1 instead of Go.");
    await edge.json("sync");
    const old = await hub.json("remember", "Install with npm.", "--at", "2026-01-10");
    const next = await hub.json("remember", "Bun.", "--replaces", old.id);
    await hub.json("revise", next.id, "Bun it is.");
    await edge.json("sync");
    expect(await edge.digest("ops")).toBe(await hub.digest("ops"));
    expect((await edge.json("recall", "12500")).results).toEqual([]);

    const home = upgraded(edge);
    await home.json("forget", gone.id);
    for (const query of ["12500", "⚠️", "Sicherung", "install"]) {
      const { results } = await home.json("recall", query);
      expect(results, query).toMatchObject([{ id: query === "install" ? next.id : budget.id }]);
      expect(results).toEqual((await hub.json("recall", query)).results);
    }
    expect(await home.json("verify")).toMatchObject({ ok: true });
  });
});
