//! The arguments of the commands about keys, secrets and sign-ins.

use std::time::Duration;

use clap::{Args, Subcommand};
use mcpo_tools_shared::{Error, defaults, people};

#[derive(Subcommand)]
pub enum Key {
    /// Print a new key for a person, once. --allow-tools, --deny-tools and --read-only restrict it (gated)
    Add {
        name: String,
        /// How many calls it may have in flight
        #[arg(long, value_name = "COUNT", default_value_t = defaults::MAX_CALLS, value_parser = clap::value_parser!(u32).range(1..=100_000))]
        max_calls: u32,
        /// Let it end after this long, such as 12h or 90d
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
        /// Let it read /metrics, and do nothing else
        #[arg(long)]
        metrics: bool,
    },
    /// Print a new key in place of a person's old one, with the same limits and data (gated)
    Rotate {
        name: String,
        /// Let it end after this long, and not when the old one would have
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
    },
    /// List the people who have keys
    List,
    /// Delete a person's key, end all that it has open, and set their data aside (gated)
    Remove { name: String },
}

#[derive(Subcommand)]
pub enum People {
    /// List the people who have a key or have signed in, with their groups
    List,
    /// Forget a person and any key of theirs, and set their data aside (gated)
    Remove { name: String },
}

#[derive(Args)]
pub struct Login {
    pub server: String,
    /// Only print the address, and take the pasted redirect
    #[arg(long)]
    pub no_browser: bool,
    /// Print a code to enter in a browser on any machine, if the provider offers that
    #[arg(long)]
    pub device: bool,
    /// Have calls made as the entry's own client again, and not as a person
    #[arg(long, conflicts_with_all = ["device", "no_browser"])]
    pub application: bool,
    #[command(flatten)]
    pub whose: Whose,
}

#[derive(Args)]
pub struct Whose {
    /// For this person, on a server that is per user
    #[arg(long, value_name = "NAME", value_parser = person_name)]
    pub user: Option<String>,
}

pub fn person_name(text: &str) -> Result<String, Error> {
    if people::is_valid_name(text) { Ok(text.into()) } else { Err(Error::usage(people::NAME_RULE)) }
}

#[derive(Subcommand)]
pub enum Secret {
    /// Store a value from a hidden prompt, or from stdin
    Set {
        name: String,
        /// Taken only so that no error repeats a value that was put here
        #[arg(hide = true, allow_hyphen_values = true, num_args = 1)]
        surplus: Vec<String>,
        /// Store the command after `--`, whose output is the value. It runs when that is first needed, and after a 401 (gated)
        #[arg(long, requires = "words")]
        command: bool,
        #[arg(last = true, value_name = "COMMAND", requires = "command")]
        words: Vec<String>,
        #[command(flatten)]
        whose: Whose,
    },
    /// Print the names
    List,
    /// Delete one
    Remove {
        name: String,
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(Subcommand)]
pub enum Store {
    /// Copy the home folder's keys, people, secrets, sign-ins, pins, results and history into the database (gated)
    Import {
        /// Replace the records that the database has with other content
        #[arg(long)]
        overwrite: bool,
    },
    /// Copy the same from the database into the home folder, unencrypted (gated)
    Export {
        /// Replace the files that have other content
        #[arg(long)]
        overwrite: bool,
    },
}
