//! The help of a single command: its own options, and an example.

use clap::Command;
use mcpo_tools_runtime::settings::SETTINGS;

/// Each starts with the command that it is for.
const EXAMPLES: &[&str] = &[
    "servers --json",
    "show time --wait 30",
    "tools time",
    "search convert a time between zones",
    "schema time convert_time",
    r#"call git git_add repo_path=. files:='["a.txt"]'"#,
    "run report.js --timeout 600",
    "add time --grant unsandboxed-exec -- uvx mcp-server-time",
    "remove time --grant unsandboxed-exec",
    "enable time --grant unsandboxed-exec",
    "disable time --grant unsandboxed-exec",
    "restart time",
    "approve time --grant unsandboxed-exec",
    "why git git_reset --user ann",
    "pending",
    "allow 3f9a1c --grant unsandboxed-exec",
    "deny 3f9a1c --grant unsandboxed-exec",
    "secret set GITHUB_TOKEN",
    "secret list",
    "secret remove GITHUB_TOKEN",
    "login wiki --no-browser",
    "logout wiki",
    "open time",
    "down",
    "import .mcp.json --dry-run --grant unsandboxed-exec",
    "find weather --grant unsandboxed-exec",
    "connect cursor --import --grant unsandboxed-exec",
    "disconnect cursor",
    "install --grant unsandboxed-exec",
    "key add support --read-only --grant unsandboxed-exec",
    "key list",
    "key remove support --grant unsandboxed-exec",
    "history --server time --failed",
    "logs time",
    "doctor wiki",
    "outdated",
    "update time --grant unsandboxed-exec",
    "diagnose files read_file path=notes.txt",
    r#"invoke mcpo_search_tools '{"query":"time"}'"#,
    "up --detach --port 8000",
    "serve --up",
    "demo --grant unsandboxed-exec",
    "definitions --format anthropic",
    "component -o mcpo-tools.wasm",
    "completions bash",
];

pub fn for_commands(grammar: Command) -> Command {
    let is_setting = |id: &str| SETTINGS.iter().any(|setting| setting.variable == id);
    let grammar = grammar.mut_args(|flag| if is_setting(flag.get_id().as_str()) { flag.hide(true) } else { flag });
    grammar.mut_subcommands(|command| with_example(command, ""))
}

fn with_example(command: Command, parent: &str) -> Command {
    let path = format!("{parent}{} ", command.get_name());
    let example = EXAMPLES.iter().find(|example| format!("{example} ").starts_with(&path));
    let example = example.map(|example| format!("Example: mcpo-tools {example}\n\n")).unwrap_or_default();
    command
        .after_help(format!("{example}`mcpo-tools --help` lists the settings, which every command takes."))
        .mut_subcommands(|inner| with_example(inner, &path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::grammar::grammar;

    #[test]
    fn each_command_has_an_example_that_parses_and_no_settings() {
        for example in EXAMPLES {
            grammar().try_get_matches_from(format!("mcpo-tools {example}").split(' ')).unwrap();
        }
        for command in grammar().get_subcommands().filter(|command| !command.is_hide_set()) {
            let words = ["mcpo-tools", command.get_name(), "--help"];
            let help = for_commands(grammar()).try_get_matches_from(words).unwrap_err().to_string();
            assert!(
                help.contains(&format!("Example: mcpo-tools {}", words[1])) && !help.contains("--base-url"),
                "{help}"
            );
        }
    }
}
