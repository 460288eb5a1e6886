//! Gateways that share one real PostgreSQL database.

mod failover;
mod links;
mod opening;
mod sharing;

use std::{env, process::Command, thread};

use serde_json::Value;

use crate::support::{
    User, assert_has,
    postgres::{PORT_FOR_ALL, Postgres},
    up::Up,
};

/// Someone with the config and the database, who runs no gateway.
fn administrator(postgres: &Postgres, config: Value) -> User {
    let admin = User::new().storing_in(&postgres.new_database());
    admin.write_config(config);
    admin
}

/// They start together, each with a home folder of its own.
fn two_replicas(admin: &User, flags: &[&str]) -> [Up; 2] {
    let start = || {
        let user = User::bare().with("MCPO_CONFIG_PATH", admin.config_path().display());
        Up::with_flags(&user.storing_in(admin.variable("MCPO_STORE_URL")).granted(), flags)
    };
    thread::scope(|scope| [scope.spawn(start), scope.spawn(start)].map(|starting| starting.join().unwrap()))
}

/// These read or write the store's files themselves, or kill a gateway before it has sent its history.
const ABOUT_FILES: [&str; 6] = [
    "damaged_or_lost_pins",
    "survives_a_full_disk",
    "tokens_of_the_released_format",
    "it_is_bounded_and_never_stops",
    "it_survives_a_kill",
    "a_key_is_stored_as_a_hash",
];

#[test]
#[ignore = "needs PostgreSQL"]
fn the_tests_of_stored_data_pass_with_a_database_too() {
    let postgres = Postgres::start();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["team::", "asking::pending::", "asking::approval::", "remote::sign_in::", "builtin::pins::"]);
    command.args(ABOUT_FILES.iter().flat_map(|name| ["--skip", name]));
    let output = command.arg("--test-threads=3").env(PORT_FOR_ALL, &postgres.port).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "test result: ok.");
}
