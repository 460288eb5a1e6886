//! The MCP clients that `import` finds and `connect` writes to.

use std::{
    env,
    path::{self, Path, PathBuf},
};

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::{
    os::{
        desktop::{settings_folder, unless_windows},
        files,
    },
    seam::Origin,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
    Windsurf,
    Cline,
    #[value(alias = "gemini")]
    GeminiCli,
    Zed,
    Opencode,
    Codex,
}

fn folder(variable: &str, otherwise: &str) -> PathBuf {
    env::var_os(variable)
        .filter(|folder| !folder.is_empty())
        .map_or_else(|| files::expand_home(otherwise), PathBuf::from)
}

fn existing_or(file: PathBuf, otherwise: PathBuf) -> PathBuf {
    if file.exists() { file } else { otherwise }
}

impl Client {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// The config that holds in every project.
    pub fn user_file(self) -> PathBuf {
        let xdg = folder("XDG_CONFIG_HOME", "~/.config");
        match self {
            Self::ClaudeDesktop => settings_folder(xdg).join("Claude/claude_desktop_config.json"),
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", "~").join(".claude.json"),
            Self::Vscode => settings_folder(xdg).join("Code/User/mcp.json"),
            Self::Cursor => files::expand_home("~/.cursor/mcp.json"),
            Self::Windsurf => files::expand_home("~/.codeium/windsurf/mcp_config.json"),
            Self::Cline => existing_or(
                folder("CLINE_DIR", "~/.cline").join("data/settings/cline_mcp_settings.json"),
                settings_folder(xdg)
                    .join("Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
            ),
            Self::GeminiCli => folder("GEMINI_CLI_HOME", "~").join(".gemini/settings.json"),
            Self::Zed => unless_windows(xdg).join("zed/settings.json"),
            Self::Opencode => existing_or(xdg.join("opencode/opencode.jsonc"), xdg.join("opencode/opencode.json")),
            Self::Codex => folder("CODEX_HOME", "~/.codex").join("config.toml"),
        }
    }

    /// From a project's top folder.
    pub fn project_file(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some(".mcp.json"),
            Self::Vscode => Some(".vscode/mcp.json"),
            Self::Cursor => Some(".cursor/mcp.json"),
            Self::GeminiCli => Some(".gemini/settings.json"),
            Self::Zed => Some(".zed/settings.json"),
            Self::Opencode => Some("opencode.json"),
            Self::Codex => Some(".codex/config.toml"),
            Self::ClaudeDesktop | Self::Windsurf | Self::Cline => None,
        }
    }

    /// The key that holds its servers.
    pub fn section(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            Self::Opencode => "mcp",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// Somewhat under the length at which it cuts a tool's reply.
    pub fn result_cap(self) -> u32 {
        match self {
            Self::GeminiCli | Self::Codex => 35_000,
            Self::ClaudeCode => 45_000,
            _ => 60_000,
        }
    }

    pub fn entry(self, command: &str, args: &[String]) -> Value {
        match self {
            Self::Opencode => json!({ "type": "local", "command": ([&[command.to_owned()], args].concat()) }),
            Self::Vscode | Self::ClaudeCode => json!({ "type": "stdio", "command": command, "args": args }),
            _ => json!({ "command": command, "args": args }),
        }
    }
}

/// What a file's place says of it. A client's own config belongs to no project.
pub fn origin(file: &Path) -> Origin {
    let file = path::absolute(file).unwrap_or_else(|_| file.into());
    let mut clients = Client::value_variants().iter();
    if let Some(client) = clients.clone().find(|client| files::same_file(&client.user_file(), &file)) {
        return Origin { client: Some(client.name()), project: None };
    }
    let client = clients.find(|client| client.project_file().is_some_and(|place| file.ends_with(place)));
    let depth = client.and_then(|client| client.project_file()).map_or(1, |place| place.split('/').count());
    let project = file.ancestors().nth(depth).and_then(|project| project.canonicalize().ok());
    Origin {
        client: client.map(|client| client.name()),
        project: project.map(|project| project.to_string_lossy().into()),
    }
}
