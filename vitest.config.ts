import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    // These need PostgreSQL, Chromium, Python or a model; `.ci/run` runs them.
    exclude: ["test/lanes/**", "**/node_modules/**"],
    // Most tests wait on processes and disks, so the default of one core to spare leaves a small machine idle.
    maxWorkers: Math.max(availableParallelism(), 3),
    // Loading the sources again for each file would take a third of the run, so tests undo what they change.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
