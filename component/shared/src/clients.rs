//! The MCP clients that `import` reads and `connect` writes to. To add a client, add a row to [`CLIENTS`].
//!
//! The host finds a client's files from its row, and the component reads and edits them by the same row.

use Place::{AppData, AppSettings, Home, PerSystem, Variable, WindowsPackage, XdgConfig};

use crate::{Error, Result};

/// What is known of one client.
pub struct Client {
    /// The name that commands take and print.
    pub name: &'static str,
    /// Other names that commands take.
    pub aliases: &'static [&'static str],
    /// Where the config that holds in every project is, unless one of `preferred_files` is in use.
    pub user_file: Place,
    /// The first of these that is in use takes the place of `user_file`.
    pub preferred_files: &'static [Place],
    /// Whether `user_file` may still hold servers while one of `preferred_files` is in use.
    pub keeps_user_file: bool,
    /// A project's own config, from the project's folder. A client that has one starts its servers in that folder.
    pub project_file: Option<&'static str>,
    /// Whether the user's config names all projects, so that an import finds the rules of each.
    pub lists_projects: bool,
    /// Other files with rules for every project. A folder stands for its TOML files.
    pub user_rules: &'static [Place],
    /// Other files with rules for one project, from the project's folder. A folder stands for its TOML files.
    pub project_rules: &'static [&'static str],
    /// The language of the configs.
    pub syntax: Syntax,
    /// The JSON pointer to the servers in a config. `connect` writes there.
    pub section: &'static str,
    /// Takes the place of `section` in a config that is laid out as opencode 2's is.
    pub nested_section: Option<&'static str>,
    /// Pointers to the servers in the client's other files, which only `import` reads.
    pub other_sections: &'static [&'static str],
    /// How `connect` writes an entry.
    pub entry_shape: EntryShape,
    /// What an entry's `timeout` says of a call.
    pub timeout: Timeout,
    /// How long the client waits for a call by default, where that is known to be longer than we do.
    pub call_seconds: Option<u32>,
    /// Which texts of an entry the client expands.
    pub expansion: Expansion,
    /// Which of its own variables the client gives a local server.
    pub passing: Passing,
    /// The file whose `permissions.allow` keeps the client from asking about a server's tools.
    pub allow_file: Option<Place>,
    /// What the client calls itself in MCP, where `serve` has to tell it from others.
    pub mcp_name: Option<&'static str>,
    /// Whether the client keeps definitions from its model until a search of its own has found them.
    pub searches_tools: bool,
    /// Whether the client copies a result that is JSON text into `structuredContent`, and shows its model both of an error.
    pub repeats_errors: bool,
    /// Whether a `url` with no `type` means the SSE transport.
    pub defaults_to_sse: bool,
    /// The result cap in characters: somewhat under the length at which the client cuts a tool's reply.
    pub result_cap: u32,
}

/// Where a file is. Each path is relative to the folder that its variant names.
#[derive(Clone, Copy)]
pub enum Place {
    /// The user's home folder.
    Home(&'static str),
    /// `XDG_CONFIG_HOME` or `~/.config`, on every system.
    XdgConfig(&'static str),
    /// `APPDATA` on Windows, and otherwise as `XdgConfig`.
    AppData(&'static str),
    /// `~/Library/Application Support` on macOS, and otherwise as `AppData`.
    AppSettings(&'static str),
    /// A folder that an environment variable can move.
    Variable {
        /// The variable.
        name: &'static str,
        /// The folder while the variable is unset or empty.
        default: &'static str,
        /// The file, from that folder.
        path: &'static str,
    },
    /// An app that Windows has installed as a package. The place is in use once `folder` exists.
    WindowsPackage {
        /// The start of the package's name.
        prefix: &'static str,
        /// A folder within the package.
        folder: &'static str,
        /// The file, from that folder.
        path: &'static str,
    },
    /// An absolute path for each system.
    PerSystem {
        /// The path on Linux.
        linux: &'static str,
        /// The path on macOS.
        macos: &'static str,
        /// The path on Windows.
        windows: &'static str,
    },
}

/// The language of a config.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// JSON, which may have comments and trailing commas.
    Json,
    /// TOML.
    Toml,
    /// YAML, which `import` reads and `connect` does not write.
    Yaml,
}

/// What a client expands in an entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Expansion {
    /// Every text reaches the server as it is written.
    Nothing,
    /// `${NAME}`.
    Braces,
    /// `${NAME}` and `$NAME`.
    BareNames,
    /// `${NAME}`, and the `~/` with which an argument starts.
    Tilde,
}

/// Which of its own variables a client gives a local server.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// Every one.
    All,
    /// A short list, or nothing is known.
    Few,
    /// A short list, and those in the entry's `env_vars`.
    Listed,
    /// One that is named like a secret only if the entry's `env` refers to it.
    Referenced,
}

/// The keys with which a client starts a local server.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryShape {
    /// `command`, `args` and `env`.
    Plain,
    /// As `Plain`, with `"type": "stdio"`.
    Typed,
    /// As `Plain`, with `"type": "local"` and the list of `tools` that Copilot CLI requires.
    WithTools,
    /// `"type": "local"`, a `command` that lists the arguments too, and `environment`.
    CommandList,
}

/// The meaning of an entry's `timeout`.
#[derive(Clone, Copy)]
pub enum Timeout {
    /// The time-out of a call, in seconds.
    Seconds,
    /// The time-out of a call, in milliseconds.
    Milliseconds,
    /// A number is not known to be about calls. Only `timeout.request` is, in milliseconds.
    RequestMember,
}

const CLAUDE_SETTINGS: Place = Variable { name: "CLAUDE_CONFIG_DIR", default: "~/.claude", path: "settings.json" };
/// Claude Code's own default, which stands for no limit.
const ENDLESS_SECONDS: u32 = 100_000;

/// Every client, in the order in which commands list them.
pub static CLIENTS: &[Client] = &[
    Client {
        preferred_files: &[WindowsPackage {
            prefix: "Claude_",
            folder: "LocalCache/Roaming/Claude",
            path: "claude_desktop_config.json",
        }],
        expansion: Expansion::Nothing,
        ..ordinary("claude-desktop", AppSettings("Claude/claude_desktop_config.json"))
    },
    Client {
        project_file: Some(".mcp.json"),
        lists_projects: true,
        user_rules: &[
            CLAUDE_SETTINGS,
            PerSystem {
                linux: "/etc/claude-code/managed-settings.json",
                macos: "/Library/Application Support/ClaudeCode/managed-settings.json",
                windows: r"C:\Program Files\ClaudeCode\managed-settings.json",
            },
        ],
        project_rules: &[".claude/settings.json", ".claude/settings.local.json"],
        entry_shape: EntryShape::Typed,
        timeout: Timeout::Milliseconds,
        call_seconds: Some(ENDLESS_SECONDS),
        passing: Passing::All,
        allow_file: Some(CLAUDE_SETTINGS),
        mcp_name: Some("claude-code"),
        searches_tools: true,
        result_cap: 45_000,
        ..ordinary("claude-code", Variable { name: "CLAUDE_CONFIG_DIR", default: "~", path: ".claude.json" })
    },
    Client {
        aliases: &["vs-code"],
        project_file: Some(".vscode/mcp.json"),
        user_rules: &[AppSettings("Code/User/settings.json")],
        project_rules: &[".vscode/settings.json"],
        section: "/servers",
        // Both are in `settings.json`.
        other_sections: &["/mcp/servers", "/mcp.servers"],
        entry_shape: EntryShape::Typed,
        call_seconds: Some(ENDLESS_SECONDS),
        expansion: Expansion::Tilde,
        passing: Passing::All,
        ..ordinary("vscode", AppSettings("Code/User/mcp.json"))
    },
    Client {
        project_file: Some(".cursor/mcp.json"),
        user_rules: &[Home(".cursor/cli-config.json")],
        project_rules: &[".cursor/cli.json"],
        ..ordinary("cursor", Home(".cursor/mcp.json"))
    },
    // Windsurf is now Devin Desktop, and may have a config under each name.
    Client {
        aliases: &["devin"],
        preferred_files: &[AppData("devin/mcp_config.json")],
        keeps_user_file: true,
        ..ordinary("windsurf", Home(".codeium/windsurf/mcp_config.json"))
    },
    Client {
        preferred_files: &[Variable {
            name: "CLINE_DIR",
            default: "~/.cline",
            path: "data/settings/cline_mcp_settings.json",
        }],
        timeout: Timeout::Seconds,
        defaults_to_sse: true,
        ..ordinary(
            "cline",
            AppSettings("Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
        )
    },
    Client {
        aliases: &["gemini"],
        project_file: Some(".gemini/settings.json"),
        user_rules: &[in_gemini_home(".gemini/mcp-server-enablement.json"), in_gemini_home(".gemini/policies")],
        project_rules: &[".gemini/policies"],
        timeout: Timeout::Milliseconds,
        call_seconds: Some(600),
        expansion: Expansion::BareNames,
        passing: Passing::Referenced,
        mcp_name: Some("gemini-cli-mcp-client"),
        repeats_errors: true,
        result_cap: 35_000,
        ..ordinary("gemini-cli", in_gemini_home(".gemini/settings.json"))
    },
    Client {
        project_file: Some(".zed/settings.json"),
        section: "/context_servers",
        timeout: Timeout::Milliseconds,
        ..ordinary("zed", AppData("zed/settings.json"))
    },
    Client {
        preferred_files: &[XdgConfig("opencode/opencode.jsonc")],
        project_file: Some("opencode.json"),
        user_rules: &[XdgConfig("opencode/opencode.json"), XdgConfig("opencode/config.json")],
        project_rules: &["opencode.jsonc", ".opencode/opencode.json"],
        section: "/mcp",
        nested_section: Some("/mcp/servers"),
        entry_shape: EntryShape::CommandList,
        passing: Passing::All,
        // opencode cuts a reply at 51,200 bytes, and a character may take three.
        result_cap: 16_000,
        ..ordinary("opencode", XdgConfig("opencode/opencode.json"))
    },
    Client {
        project_file: Some(".codex/config.toml"),
        syntax: Syntax::Toml,
        section: "/mcp_servers",
        call_seconds: Some(300),
        expansion: Expansion::Nothing,
        passing: Passing::Listed,
        mcp_name: Some("codex-mcp-client"),
        searches_tools: true,
        result_cap: 35_000,
        ..ordinary("codex", Variable { name: "CODEX_HOME", default: "~/.codex", path: "config.toml" })
    },
    Client {
        aliases: &["copilot"],
        entry_shape: EntryShape::WithTools,
        timeout: Timeout::Milliseconds,
        ..ordinary("copilot-cli", Variable { name: "COPILOT_HOME", default: "~/.copilot", path: "mcp-config.json" })
    },
    Client {
        project_file: Some(".amp/settings.json"),
        section: "/amp.mcpServers",
        ..ordinary("amp", XdgConfig("amp/settings.json"))
    },
    Client { project_file: Some(".kiro/settings/mcp.json"), ..ordinary("kiro", Home(".kiro/settings/mcp.json")) },
    Client {
        aliases: &["qwen"],
        project_file: Some(".qwen/settings.json"),
        timeout: Timeout::Milliseconds,
        call_seconds: Some(600),
        expansion: Expansion::BareNames,
        ..ordinary("qwen-code", Home(".qwen/settings.json"))
    },
    ordinary("lm-studio", Home(".lmstudio/mcp.json")),
    Client {
        user_rules: &[XdgConfig("goose/permission.yaml")],
        syntax: Syntax::Yaml,
        section: "/extensions",
        timeout: Timeout::Seconds,
        ..ordinary("goose", XdgConfig("goose/config.yaml"))
    },
    Client { syntax: Syntax::Yaml, ..ordinary("continue", Home(".continue/config.yaml")) },
];

/// A client with one JSON file, which has its servers under `mcpServers`.
const fn ordinary(name: &'static str, user_file: Place) -> Client {
    Client {
        name,
        aliases: &[],
        user_file,
        preferred_files: &[],
        keeps_user_file: false,
        project_file: None,
        lists_projects: false,
        user_rules: &[],
        project_rules: &[],
        syntax: Syntax::Json,
        section: "/mcpServers",
        nested_section: None,
        other_sections: &[],
        entry_shape: EntryShape::Plain,
        timeout: Timeout::RequestMember,
        call_seconds: None,
        expansion: Expansion::Braces,
        passing: Passing::Few,
        allow_file: None,
        mcp_name: None,
        searches_tools: false,
        repeats_errors: false,
        defaults_to_sse: false,
        result_cap: 60_000,
    }
}

const fn in_gemini_home(path: &'static str) -> Place {
    Variable { name: "GEMINI_CLI_HOME", default: "~", path }
}

impl Client {
    /// The row with this name or alias. The host names a row to the component in this way.
    pub fn named(name: &str) -> Result<&'static Self> {
        let client = CLIENTS.iter().find(|client| client.name == name || client.aliases.contains(&name));
        client.ok_or_else(|| Error::usage(format!("there is no client named {name:?}")))
    }

    /// The row of the client that gives this name in MCP.
    pub fn calling_itself(name: &str) -> Option<&'static Self> {
        CLIENTS.iter().find(|client| client.mcp_name == Some(name))
    }
}

/// The pointer to each place where some client keeps servers, each pointer once.
pub fn sections() -> Vec<&'static str> {
    let mut sections = Vec::new();
    for client in CLIENTS {
        for section in [&client.section].into_iter().chain(&client.nested_section).chain(client.other_sections) {
            if !sections.contains(section) {
                sections.push(*section);
            }
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_and_alias_leads_to_its_own_row() {
        for client in CLIENTS {
            for name in client.aliases.iter().chain([&client.name]) {
                assert!(std::ptr::eq(Client::named(name).unwrap(), client), "{name} is in two rows");
            }
        }
        assert!(Client::named("unknown").is_err());
    }

    #[test]
    fn each_section_is_a_json_pointer() {
        assert!(sections().iter().all(|section| section.starts_with('/')));
    }
}
