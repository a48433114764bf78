import type { Rescue } from "../../rescue.js";
import { locateHome } from "../../store/home.js";
import type { Cli } from "../cli.js";
import { plural } from "../output/layout.js";

export interface Rescued {
  /** Null if the database was sound. */
  movedAside: Rescue["movedAside"] | null;
  salvaged: number;
  warnings: string[];
}

/** Replaces a damaged database, then runs the operation that refills it. */
export async function afterRescue<Result extends { warnings: string[] }>(
  cli: Cli,
  refill: () => Promise<Result>,
): Promise<Result & Rescued> {
  const rescue = cli.hasOwnDatabase && (await (await import("../../rescue.js")).rescueHome(locateHome(cli.home)));
  if (!rescue) return { ...(await refill()), movedAside: null, salvaged: 0 };

  const { movedAside, salvaged, cause } = rescue;
  const warning =
    `${cause} The database was moved to ${movedAside}, and ${plural(salvaged, "frame")} saved from it. ` +
    "Changes that were lost with it, forgets among them, return only by sync.";
  const result = await refill().catch((error) => {
    cli.out.warn(warning);
    throw error;
  });
  return { ...result, movedAside, salvaged, warnings: [warning, ...result.warnings] };
}
