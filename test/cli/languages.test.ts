import { expect, test } from "vitest";
import { testHome } from "../support/processes.js";

test("the command finds the stemmers and stop words that are not in its bundle", async () => {
  const home = testHome();
  const { id } = await home.json("remember", "Desplegamos cada jueves.");
  for (const query of ["desplegar", "¿cuándo hay que desplegar el servidor?"]) {
    expect((await home.json("recall", query)).results, query).toMatchObject([{ id }]);
  }
});
