// How to start each real client for one turn, with a throwaway home, a made-up key and the scripted model.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof text === "string" ? text : JSON.stringify(text));
}

export const REAL_CLIENTS = {
  "claude-code": {
    program: "claude",
    prepare() {},
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "made-up",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
    }),
    args: (prompt) => ["-p", prompt, "--allowedTools", "mcp__fleetmem,Write"],
    edit: (file) => ({ tool: "Write", input: { file_path: file, content: "changed\n" } }),
  },
  codex: {
    program: "codex",
    prepare: (home, url, projects) =>
      write(
        join(home, ".codex/config.toml"),
        `model = "scripted"
model_provider = "script"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.script]
name = "script"
base_url = "${url}/v1"
wire_api = "responses"
${projects.map((project) => `[projects."${project}"]\ntrust_level = "trusted"\n`).join("")}`,
      ),
    env: () => ({}),
    // By default it may change no file.
    args: (prompt, edits) => [
      "exec",
      "--dangerously-bypass-hook-trust",
      ...(edits ? ["--sandbox", "danger-full-access"] : []),
      prompt,
    ],
    edit: (file) => ({ tool: "exec_command", input: { cmd: `echo changed > '${file}'` } }),
  },
  gemini: {
    program: "gemini",
    prepare: (home) =>
      write(join(home, ".gemini/settings.json"), {
        security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      }),
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "made-up" }),
    args: (prompt) => ["--model", "gemini-2.5-flash", "--yolo", "-p", prompt],
    edit: (file) => ({ tool: "write_file", input: { file_path: file, content: "changed\n" } }),
  },
  opencode: {
    program: "opencode",
    prepare: (home, url) =>
      write(join(home, ".config/opencode/opencode.json"), {
        model: "script/scripted",
        autoupdate: false,
        provider: {
          script: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: "made-up" },
            models: { scripted: {} },
          },
        },
      }),
    // With any plugin it first asks npm for a package of its own, and by default tries for over a minute.
    env: () => ({
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      npm_config_fetch_retries: "0",
    }),
    args: (prompt) => ["run", prompt],
    edit: (file) => ({ tool: "write", input: { filePath: file, content: "changed\n" } }),
  },
};
