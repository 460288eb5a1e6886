//! The MCP clients that `import` finds and `connect` writes to.

use std::{env, fs, path::PathBuf};

use clap::ValueEnum;
use mcpo_tools_os::{
    desktop::{settings_folder, unless_windows},
    files,
};
use mcpo_tools_runtime::internal::ClientFormat;
use serde_json::{Map, Value, json};

const WINDSURF: &str = "~/.codeium/windsurf/mcp_config.json";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
    #[value(alias = "devin")]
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

/// The build of Claude Desktop that Windows installs as a package reads only the folder within that package.
fn packaged_claude() -> Option<PathBuf> {
    let packages = fs::read_dir(PathBuf::from(env::var_os("LOCALAPPDATA")?).join("Packages")).ok()?.flatten();
    let ours = packages.filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
    ours.map(|package| package.path().join("LocalCache/Roaming/Claude")).find(|folder| folder.is_dir())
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
            Self::ClaudeDesktop => {
                packaged_claude().unwrap_or(settings_folder(xdg).join("Claude")).join("claude_desktop_config.json")
            }
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", "~").join(".claude.json"),
            Self::Vscode => settings_folder(xdg).join("Code/User/mcp.json"),
            Self::Cursor => files::expand_home("~/.cursor/mcp.json"),
            Self::Windsurf => {
                existing_or(unless_windows(xdg).join("devin/mcp_config.json"), files::expand_home(WINDSURF))
            }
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

    /// Windsurf is now Devin Desktop, and may have a config under each name.
    pub fn user_files(self) -> Vec<PathBuf> {
        let mut files = vec![self.user_file()];
        files.extend((self == Self::Windsurf).then(|| files::expand_home(WINDSURF)));
        files.dedup();
        files
    }

    /// Whether Claude Code keeps its config and its settings in one folder.
    pub fn has_claude_folder() -> bool {
        env::var_os("CLAUDE_CONFIG_DIR").is_some_and(|folder| !folder.is_empty())
    }

    /// A client that has such a file also starts its servers in the project. From the project's top folder.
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

    pub fn format(self) -> ClientFormat {
        let section = match self {
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            Self::Opencode => "mcp",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        };
        ClientFormat { is_toml: self == Self::Codex, section: section.into() }
    }

    /// Somewhat under the length at which it cuts a tool's reply.
    pub fn result_cap(self) -> u32 {
        match self {
            Self::GeminiCli | Self::Codex => 35_000,
            Self::ClaudeCode => 45_000,
            // It cuts at 51,200 bytes, and a character may take three.
            Self::Opencode => 16_000,
            _ => 60_000,
        }
    }

    pub fn entry(self, command: &str, args: &[String], variables: Map<String, Value>) -> Value {
        let mut entry = match self {
            Self::Opencode => json!({ "type": "local", "command": ([&[command.to_owned()], args].concat()) }),
            Self::Vscode | Self::ClaudeCode => json!({ "type": "stdio", "command": command, "args": args }),
            _ => json!({ "command": command, "args": args }),
        };
        if !variables.is_empty() {
            entry[if self == Self::Opencode { "environment" } else { "env" }] = variables.into();
        }
        entry
    }
}
