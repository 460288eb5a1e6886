//! The gateway's lines in the audit log.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User,
    questioning::{notes, person, user_with},
    up::Up,
};

fn lines(user: &User, name: &str) -> Vec<String> {
    let brief = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        ["tool", "target", "outcome"].map(|key| line[key].as_str().unwrap()).join(" ")
    };
    fs::read_to_string(user.path(name)).unwrap().lines().map(brief).collect()
}

#[test]
fn each_answer_and_each_call_has_one_line_in_any_one_file() {
    let user = user_with(json!({ "askTools": ["write"] }));
    let logging = |name| user.with("MCPO_AUDIT_LOG", user.path(name).display());
    let up = Up::start(&logging("gateway.jsonl"));
    up.post("fx/read", &[], "{}");
    logging("own.jsonl").call("fx", "about", json!({}));
    let mut client = person(&logging("gateway.jsonl"), &["serve"]);
    for action in ["decline", "accept"] {
        client.begin(1, "write", json!({}));
        let question = client.question();
        client.answer(&question, action, Value::Null);
        client.result(1);
    }
    let expected = [
        "mcpo_call_tool fx/read ok",
        "mcpo_call_tool fx/about ok",
        "approval fx/write declined",
        "mcpo_call_tool fx/write declined",
        "approval fx/write ok",
        "mcpo_call_tool fx/write ok",
    ];
    assert_eq!(lines(&user, "gateway.jsonl"), expected);
    assert_eq!(lines(&user, "own.jsonl"), expected[1..2]);
}

#[test]
fn a_call_that_the_gateway_cannot_record_does_not_run() {
    let user = user_with(json!({}));
    let up = Up::start(&user.with("MCPO_AUDIT_LOG", user.folder("a-folder")));
    assert_eq!(up.post("fx/write", &[], "{}").second_word(), "502");
    assert!(notes(&user, "ran ").is_empty());
}
