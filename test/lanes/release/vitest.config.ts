import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.js";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/lanes/release/*.test.ts"],
    exclude: [],
    globalSetup: "test/lanes/release/builds.ts",
    // A tour starts a hundred processes, while other lanes run.
    testTimeout: 600_000,
    // Node itself loads each build, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
  },
});
