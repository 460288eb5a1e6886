//! What clients meet when their shared gateway is taken over, upgraded or killed.

mod consent;
mod prompts;
#[cfg(target_os = "linux")]
mod upgrade;
mod waiting;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, User, client::Client, questioning::person, up::lineage};

const UP: [&str; 3] = ["up", "--port", "0"];

/// A client that has used the server `fx`, and that server's process id.
fn join(user: &User) -> (Client, u64) {
    let mut client = person(user, &["serve", "--up"]);
    let pid = server_pid(&mut client);
    (client, pid)
}

fn server_pid(client: &mut Client) -> u64 {
    client.begin(1, "about", json!({}));
    client.result(1).1["body"]["pid"].as_u64().unwrap()
}

/// The process id of the gateway whose keeper has started this server.
fn gateway_of(server: u64) -> u64 {
    lineage(server)[3]
}

fn is_shared(user: &User) -> bool {
    let record: Value = serde_json::from_slice(&fs::read(user.path("home/gateway.json")).unwrap()).unwrap();
    record["shared"].is_object()
}

fn detach(user: &User, flags: &[&str]) -> Ran {
    user.run(&[&UP[..], &["--detach"], flags].concat())
}

/// Stops a detached gateway when the test ends.
struct Down<'a>(&'a User);

impl Drop for Down<'_> {
    fn drop(&mut self) {
        self.0.run(&["down"]);
    }
}
