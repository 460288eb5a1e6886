//! What `-v` and `RUST_LOG` show, and what they never do.

use std::fs::{self, File};

use serde_json::json;

use crate::support::{
    User,
    client::Client,
    mock::{Mock, spec},
};

const KEY: &str = "key-hunter2";
const VALUE: &str = "value-hunter2";

fn user() -> User {
    let mock = Mock::with_spec(spec([("t", json!({ "properties": { "text": { "type": "string" } } }))]));
    mock.user().with("MCPO_API_KEY", KEY)
}

fn stderr_of_invoke(user: &User, flags: &[&str]) -> String {
    let call = json!({ "server_name": "fx", "tool_name": "t", "arguments_json": { "text": VALUE } }).to_string();
    let ran = user.run(&[flags, &["invoke", "mcpo_call_tool", &call]].concat());
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "{\"status_code\":200,\"body\":0}\n"), "{ran:?}");
    ran.stderr
}

fn stderr_of_serving_three_calls(user: &User, flags: &[&str]) -> String {
    let log = user.path("stderr");
    let mut client = Client::spawn(user.command(&[flags, &["serve"]].concat()).stderr(File::create(&log).unwrap()));
    for _ in 0..3 {
        assert_eq!(client.call("t", json!({ "text": VALUE })).1["status_code"], 200);
    }
    // Waiting closes its stdin.
    assert!(client.process.0.wait().unwrap().success());
    fs::read_to_string(log).unwrap()
}

#[test]
fn each_call_is_logged_without_the_key_or_an_argument() {
    let plain = user();
    let levels: [(User, &[&str]); 3] =
        [(plain.with("RUST_LOG", "debug"), &[]), (plain.with("RUST_LOG", "trace"), &[]), (plain, &["-v"])];
    for (user, flags) in levels {
        for (calls, log) in [(1, stderr_of_invoke(&user, flags)), (3, stderr_of_serving_three_calls(&user, flags))] {
            assert!(log.lines().filter(|line| line.contains("mcpo_call_tool")).count() >= calls, "{log}");
            assert!(!log.contains(KEY) && !log.contains(VALUE), "{log}");
        }
    }
}

#[test]
fn nothing_is_logged_unasked() {
    let user = user();
    assert_eq!([stderr_of_invoke(&user, &[]), stderr_of_serving_three_calls(&user, &[])], [""; 2]);
}
