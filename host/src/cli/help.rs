//! The help: the commands by task, the settings as a topic of their own, and an example for each command.

use clap::Command;
use mcpo_tools_runtime::settings::SETTINGS;

/// Each task, and its commands.
const TASKS: [(&str, &str); 8] = [
    ("Use tools", "search tools schema call run"),
    ("Add and change servers", "add find import remove enable disable confine outdated update"),
    ("See what is going on", "servers show open logs history doctor diagnose why"),
    ("Connect an MCP client", "connect disconnect serve"),
    ("Approve", "pending allow deny approve"),
    ("Keep credentials", "secret login logout key user"),
    ("Run the gateway", "up down restart store install"),
    ("For programs", "invoke definitions component completions demo"),
];

const AFTER_HELP: &str =
    "A gated command can run any program. It asks first on a terminal, and elsewhere needs --grant unsandboxed-exec.
`mcpo-tools help COMMAND` has a command's options, and `mcpo-tools help settings` those that all commands take.

Start with: mcpo-tools add time -- uvx mcp-server-time";

/// Each starts with the command that it is for.
const EXAMPLES: &[&str] = &[
    "servers --json",
    "show time --wait 30",
    "tools time",
    "search convert a time between zones",
    "schema time convert_time",
    r#"call git git_add repo_path=. files:='["a.txt"]'"#,
    "run report.js --timeout 600",
    "add time -- uvx mcp-server-time",
    "confine files --write ~/notes --no-network",
    "remove time",
    "enable time",
    "disable time",
    "restart time",
    "approve time",
    "why git git_reset --user ann",
    "pending",
    "allow 3f9a1c",
    "deny 3f9a1c",
    "secret set GITHUB_TOKEN",
    "secret list",
    "secret remove GITHUB_TOKEN",
    "login wiki --no-browser",
    "logout wiki",
    "open time",
    "down",
    "import .mcp.json --dry-run",
    "find weather",
    "connect cursor --import",
    "disconnect cursor",
    "install",
    "key add support --read-only",
    "key list",
    "key remove support",
    "key rotate support",
    "user list",
    "user remove support",
    "store import",
    "store export",
    "history --server time --failed",
    "logs time",
    "doctor wiki",
    "outdated",
    "update time",
    "diagnose files read_file path=notes.txt",
    r#"invoke mcpo_search_tools '{"query":"time"}'"#,
    "up --detach --port 8000",
    "serve --up",
    "demo",
    "definitions --format anthropic",
    "component -o mcpo-tools.wasm",
    "completions bash",
];

pub fn with_help(grammar: Command) -> Command {
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{}\nOptions:\n{{options}}{{after-help}}", by_task(&grammar));
    let settings = settings(&grammar);
    let is_setting = |id: &str| SETTINGS.iter().any(|setting| setting.variable == id);
    let grammar = grammar
        .mut_args(|flag| if is_setting(flag.get_id().as_str()) { flag.hide(true) } else { flag.help_heading(None) });
    let grammar = grammar.mut_subcommands(|command| with_example(command, ""));
    grammar
        .mut_subcommand("settings", |topic| topic.override_help(settings))
        .help_template(template)
        .after_help(AFTER_HELP)
}

fn by_task(grammar: &Command) -> String {
    let mut listing = String::new();
    for (task, names) in TASKS {
        listing += &format!("\n{task}:\n");
        for command in names.split(' ').filter_map(|name| grammar.find_subcommand(name)) {
            listing += &format!("  {:12} {}\n", command.get_name(), command.get_about().unwrap_or_default());
        }
    }
    listing
}

/// The help topic.
pub fn settings(grammar: &Command) -> String {
    let flags = grammar.get_arguments().filter(|flag| flag.get_help_heading().is_some()).cloned();
    let template = "Every command takes these as flags, or from the variable in brackets. A flag wins.\n\n{all-args}";
    Command::new("settings").disable_help_flag(true).args(flags).help_template(template).render_help().to_string()
}

fn with_example(command: Command, parent: &str) -> Command {
    let path = format!("{parent}{} ", command.get_name());
    let example = EXAMPLES.iter().find(|example| format!("{example} ").starts_with(&path));
    let example = example.map(|example| format!("Example: mcpo-tools {example}\n\n")).unwrap_or_default();
    command
        .after_help(format!("{example}`mcpo-tools help settings` lists the settings, which every command takes."))
        .mut_subcommands(|inner| with_example(inner, &path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::grammar::grammar;

    #[test]
    fn each_command_has_a_task_and_an_example_that_parses_and_no_settings() {
        for example in EXAMPLES {
            grammar().try_get_matches_from(format!("mcpo-tools {example}").split(' ')).unwrap();
        }
        for command in grammar().get_subcommands().filter(|command| !command.is_hide_set()) {
            let words = ["mcpo-tools", command.get_name(), "--help"];
            assert!(TASKS.iter().any(|(_, names)| names.split(' ').any(|name| name == words[1])), "{}", words[1]);
            let help = with_help(grammar()).try_get_matches_from(words).unwrap_err().to_string();
            assert!(
                help.contains(&format!("Example: mcpo-tools {}", words[1])) && !help.contains("--base-url"),
                "{help}"
            );
        }
    }
}
