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
    // Adding every setting to every command would take a quarter of a short command's time.
    let named = SETTINGS.iter().filter(|setting| is_named_in(&words, setting));
    grammar_with(named).try_get_matches_from(&words).unwrap_or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand => {
            help::with_help(grammar()).get_matches_from(&words)
        }
        // Only the whole grammar can suggest a setting that was misspelt.
        _ => grammar().get_matches_from(&words),
    })
}

/// Whether one of the words could be the setting's flag.
fn is_named_in(words: &[OsString], setting: &Setting) -> bool {
    words.iter().map(|word| word.to_string_lossy()).any(|word| match word.strip_prefix("--") {
        Some(long) => long.starts_with(&setting.flag()) || setting.nickname.is_some_and(|name| long.starts_with(name)),
        None => word.starts_with('-') && letter_of(setting).is_some_and(|letter| word.contains(letter)),
    })
}

pub fn grammar() -> clap::Command {
    grammar_with(SETTINGS.iter())
}

fn grammar_with<'a>(settings: impl Iterator<Item = &'a Setting>) -> clap::Command {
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
    let flags = [grant].into_iter().chain(settings.map(flag));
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
    flag.short(letter_of(setting))
        .long(&*setting.flag().leak())
        .visible_aliases(setting.nickname)
        .value_name(setting.placeholder)
        .action(if setting.repeats { ArgAction::Append } else { ArgAction::Set })
        .help(format!("{} [{}]", setting.description, setting.variable))
}

/// As in mcpo.
fn letter_of(setting: &Setting) -> Option<char> {
    match setting.variable {
        "MCPO_API_KEY" => Some('k'),
        "MCPO_CONFIG_PATH" => Some('c'),
        _ => None,
    }
}

/// A flag wins over its variable.
pub fn settings(matches: &ArgMatches) -> Result<Settings, Error> {
    Settings::from_lookup(|name| match matches.try_get_many::<String>(name).ok().flatten() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_flag_brings_its_setting_along() {
        for setting in SETTINGS.iter() {
            let long = [setting.flag()].into_iter().chain(setting.nickname.map(String::from));
            let mut spellings = Vec::from_iter(long.flat_map(|name| [format!("--{name}"), format!("--{name}=x")]));
            spellings
                .extend(letter_of(setting).into_iter().flat_map(|short| [format!("-{short}"), format!("-v{short}x")]));
            for spelling in spellings {
                assert!(is_named_in(&["servers".into(), spelling.clone().into()], setting), "{spelling}");
            }
            assert!(!is_named_in(&["call".into(), "--json".into()], setting), "{}", setting.variable);
        }
    }
}
