//! The server of `tests/fixtures/questioning.py`, and a client with a person behind it.

use std::{fs, io::Write};

use serde_json::{Value, json};

use super::{ROOT, User, client::Client, eventually, mcpo::python};

/// The config entry of the questioning server, with these further keys.
pub fn server(user: &User, keys: Value) -> Value {
    let mut entry = json!({ "command": python(), "args": ["-S", format!("{ROOT}/tests/fixtures/questioning.py"), user.path("notes")] });
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

/// A user whose config has it as `fx`.
pub fn user_with(keys: Value) -> User {
    let user = User::new();
    user.write_servers(json!({ "fx": server(&user, keys) }));
    user
}

/// The rest of each of the server's notes that starts so.
pub fn notes(user: &User, start: &str) -> Vec<String> {
    let all = fs::read_to_string(user.path("notes")).unwrap_or_default();
    all.lines().filter_map(|line| Some(line.strip_prefix(start)?.into())).collect()
}

pub fn await_note(user: &User, note: &str) {
    eventually(note, || !notes(user, note).is_empty());
}

pub fn add_note(user: &User, note: &str) {
    let mut file = fs::File::options().append(true).create(true).open(user.path("notes")).unwrap();
    file.write_all(format!("{note}\n").as_bytes()).unwrap();
}

pub fn person(user: &User, arguments: &[&str]) -> Client {
    Client::capable(&mut user.command(arguments), json!({ "elicitation": { "form": {}, "url": {} } }))
}

impl Client {
    /// The next message with this method. A reply must not come before it.
    pub fn next(&mut self, method: &str) -> Value {
        loop {
            let message = self.receive();
            if message["method"] == method {
                return message;
            }
            assert!(message["method"].is_string(), "{message} came before any {method}");
        }
    }

    pub fn question(&mut self) -> Value {
        self.next("elicitation/create")
    }

    pub fn answer(&mut self, question: &Value, action: &str, content: Value) {
        let mut result = json!({ "action": action, "content": content });
        result.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.send(json!({ "id": question["id"], "result": result }));
    }
}
