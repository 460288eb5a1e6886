"""Sets each agent up for the scripted model, with a file server whose `move_file` the agent's own rules deny."""

import json
import socket
import subprocess

import model
from gateway import ROOT

assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == [], "run scripts/check-agents"

FILES = ["node", str(ROOT / "tests/interop/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), "."]
KEY = "made-up-key-0123456789-abcdefghij"
PROMPT = "Follow your script."


class Agent:
    def __init__(self, user, projects):
        self.user, self.projects, self.model = user, projects, model.Model(self.api)
        self.file = user.home / self.config
        self.set_up()

    def run(self, *words, cwd=None):
        ran = subprocess.run(
            words,
            cwd=cwd or self.user.home,
            env=self.user.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert ran.returncode == 0, ran

    def do(self, project, *steps):
        """What the model is shown of each step, in a headless session."""
        self.model.follow(steps)
        self.run(*self.headless(), cwd=project)
        return self.model.results


class ClaudeCode(Agent):
    name, api, config, screen = "claude-code", model.Messages, ".claude.json", ["claude"]

    def set_up(self):
        self.user.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # It is on by default only with the real API.
            "ENABLE_TOOL_SEARCH": "true",
        }
        trusted = {str(project): {"hasTrustDialogAccepted": True} for project in self.projects}
        settings = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}}
        self.user.save(self.config, json.dumps(settings | {"projects": trusted}))
        rules = {"deny": ["mcp__files__move_file"], "defaultMode": "default"}
        self.user.save(".claude/settings.json", json.dumps({"permissions": rules}))
        self.run("claude", "mcp", "add", "--scope", "user", "files", "--", *FILES)

    def headless(self):
        return ["claude", "-p", PROMPT, "--allowedTools", "mcp__files", "mcp__mcpo"]


class Codex(Agent):
    name, api, config, screen = "codex", model.Responses, ".codex/config.toml", ["codex", "--no-daemon"]

    def set_up(self):
        self.user.env["MODEL_KEY"] = KEY
        provider = f'name = "scripted"\nbase_url = "{self.model.url}/v1"\nwire_api = "responses"\nenv_key = "MODEL_KEY"'
        trusted = "".join(f'[projects."{project}"]\ntrust_level = "trusted"\n' for project in self.projects)
        # Later models reach tools through a script of Codex's own.
        settings = 'model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false'
        seen = "[notice.model_migrations]\n'gpt-5.5' = 'gpt-6-sol'"
        self.user.save(self.config, f"{settings}\n{seen}\n[model_providers.scripted]\n{provider}\n{trusted}")
        self.run("codex", "mcp", "add", "files", "--", *FILES)
        self.file.write_text(self.file.read_text() + 'disabled_tools = ["move_file"]\n')

    def without_own_question(self):
        entry = "files" if "[mcp_servers.files]" in self.file.read_text() else "mcpo"
        return ["-c", f'mcp_servers.{entry}.default_tools_approval_mode="approve"']

    def headless(self):
        return ["codex", "exec", *self.without_own_question(), PROMPT]


class GeminiCli(Agent):
    name, api, config = "gemini-cli", model.GenerateContent, ".gemini/settings.json"

    def set_up(self):
        self.user.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        files = {"command": FILES[0], "args": FILES[1:], "excludeTools": ["move_file"]}
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}}
        self.user.save(self.config, json.dumps(settings | {"mcpServers": {"files": files}}, indent=2))
        self.user.save(".gemini/trustedFolders.json", json.dumps({str(path): "TRUST_FOLDER" for path in self.projects}))

    def headless(self):
        return ["gemini", "-p", PROMPT, "--yolo"]


class Opencode(Agent):
    name, api, config = "opencode", model.ChatCompletions, ".config/opencode/opencode.json"

    def set_up(self):
        self.user.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}},
            "model": "scripted/m",
            "mcp": {"files": {"type": "local", "command": FILES}},
            "permission": {"files_move_file": "deny"},
        }
        self.user.save(self.config, json.dumps(settings, indent=2))

    def headless(self):
        return ["opencode", "run", PROMPT]
