import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.js";

// One file at a time: the README's `npm start` may rebuild the command that the tutorial runs.
export default defineConfig({
  test: { ...base.test, include: ["test/lanes/readme/*.test.ts"], exclude: [], fileParallelism: false },
});
