//! Adds the settings to the commands of `args`, and reads a command line.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, CommandFactory, error::ErrorKind};
use mcpo_tools_runtime::{
    settings::{SETTINGS, Setting, Settings, Value, variable},
    tool::Privilege,
};
use mcpo_tools_shared::Error;

use super::{args::Cli, help};

/// Ends the process if the words ask for help, or make no command.
pub fn parse(words: Vec<OsString>) -> ArgMatches {
    let words = with_switches_spelt_out(words);
    grammar().try_get_matches_from(&words).unwrap_or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand => {
            help::with_help(grammar()).get_matches_from(&words)
        }
        _ => error.exit(),
    })
}

pub fn grammar() -> clap::Command {
    let grant = Arg::new(Privilege::VARIABLE)
        .long("grant")
        .value_name("PRIVILEGE")
        .value_parser(["unsandboxed-exec", "UNSANDBOXED_EXEC", "confined-exec", "CONFINED_EXEC"])
        .value_delimiter(',')
        .action(ArgAction::Append)
        .hide_possible_values(true)
        .help(format!(
            "unsandboxed-exec opens the gated commands, and confined-exec adds only confined servers. [{}]",
            Privilege::VARIABLE
        ));
    let flags = [grant].into_iter().chain(SETTINGS.iter().map(flag));
    Cli::command().args(flags.map(|flag| flag.global(true).help_heading("Settings")))
}

/// A true-or-false flag takes the next word only if that is true or false, and not if it is a command or a name.
fn with_switches_spelt_out(mut words: Vec<OsString>) -> Vec<OsString> {
    let switches = SETTINGS.iter().filter(|setting| setting.placeholder == "BOOL");
    let switches: Vec<OsString> = switches.map(|setting| format!("--{}", setting.flag()).into()).collect();
    for at in 0..words.iter().position(|word| word == "--").unwrap_or(words.len()) {
        let has_value = words.get(at + 1).and_then(|next| <bool as Value>::parse(next.to_str()?)).is_some();
        if switches.contains(&words[at]) && !has_value {
            words[at].push("=true");
        }
    }
    words
}

fn flag(setting: &Setting) -> Arg {
    let mut flag = Arg::new(setting.variable);
    if setting.placeholder == "BOOL" {
        flag = flag.num_args(0..=1).default_missing_value("true");
    }
    // As in mcpo.
    let short =
        [("MCPO_API_KEY", 'k'), ("MCPO_CONFIG_PATH", 'c')].into_iter().find(|(name, _)| *name == setting.variable);
    flag.short(short.map(|(_, letter)| letter))
        .long(&*setting.flag().leak())
        .visible_aliases(setting.nickname)
        .value_name(setting.placeholder)
        .action(if setting.repeats { ArgAction::Append } else { ArgAction::Set })
        .help(format!("{} [{}]", setting.description, setting.variable))
}

/// A flag wins over its variable.
pub fn settings(matches: &ArgMatches) -> Result<Settings, Error> {
    Settings::from_lookup(|name| match matches.get_many::<String>(name) {
        Some(values) => Some(values.cloned().collect::<Vec<_>>().join(",")),
        None => variable(name),
    })
}

pub fn privilege(matches: &ArgMatches) -> Privilege {
    let listed = variable(Privilege::VARIABLE).unwrap_or_default();
    let flags = matches.get_many::<String>(Privilege::VARIABLE).into_iter().flatten();
    let words: Vec<_> = listed
        .split(',')
        .map(|word| word.trim().into())
        .chain(flags.map(|flag| flag.to_uppercase().replace('-', "_")))
        .collect();
    let is_given =
        |privilege: &Privilege| privilege.word().is_some_and(|word| words.iter().any(|given: &String| given == word));
    [Privilege::UnsandboxedExec, Privilege::ConfinedExec].into_iter().find(is_given).unwrap_or_default()
}
