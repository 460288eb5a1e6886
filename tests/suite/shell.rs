//! Files into and out of a call, and what `add` drops.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, mock::Mock};

#[test]
fn an_at_sign_sends_a_files_text_and_leaves_a_handle_alone() {
    let mock = Mock::always(200, "0");
    let user = mock.user().with("MCPO_CHECK_ARGUMENTS", false);
    fs::write(user.path("notes"), "\u{feff}é \"one\"\r\ntwo\n").unwrap();
    assert_eq!(user.run(&["call", "s", "t", "a=@notes", "b=@scope/name", "c=@"]).code, 0);
    assert_eq!(mock.requests()[0].body, json!({ "a": "é \"one\"\r\ntwo\n", "b": "@scope/name", "c": "@" }).to_string());

    fs::write(user.path("picture.png"), b"\x89PNG\xff").unwrap();
    for (argument, cause) in [("a=@missing.txt", "cannot read missing.txt"), ("a=@picture.png", "neither UTF-8")] {
        assert_has(&user.run(&["call", "s", "t", argument]).stderr, cause);
    }
    assert_eq!(mock.posts(), 1);
}

#[test]
fn a_body_is_saved_as_its_bytes_its_text_or_its_json() {
    let rows: [(&str, &[u8]); 4] = [
        (r#""data:image/png;base64,iVD/""#, b"\x89P\xff"),
        (r#"["a caption","data:audio/wav;base64,AA"]"#, b"\0"),
        (r#""a\u001b\nb""#, b"a\x1b\nb"),
        (r#"{"n":1.10}"#, b"{\"n\":1.10}\n"),
    ];
    for (body, expected) in rows {
        let user = Mock::always(200, body).user();
        assert_eq!(user.run(&["call", "s", "t", "-o", "out"]).stdout, "");
        assert_eq!(fs::read(user.path("out")).unwrap(), expected);
    }
}

#[test]
fn a_failed_call_saves_nothing_and_an_unwritable_file_stops_the_call() {
    let mock = Mock::always(500, "{}");
    let user = mock.user();
    fs::write(user.path("old"), "kept").unwrap();
    assert_eq!(["old", "new", "no/folder"].map(|file| user.run(&["call", "s", "t", "-o", file]).code), [1; 3]);
    assert_eq!(
        (fs::read_to_string(user.path("old")).unwrap(), user.path("new").exists(), mock.posts()),
        ("kept".into(), false, 2)
    );
}

#[test]
fn add_names_the_keys_that_it_drops_and_none_of_their_values() {
    let user = User::new().granted();
    user.write_servers(json!({ "s": { "command": "old", "env": { "TOKEN": "hunter2", "KEPT": "1" }, "cwd": "here" } }));
    let replaced = user.run(&["add", "s", "-e", "KEPT=2", "--", "new"]);
    assert!(replaced.stderr.contains("had: env.TOKEN, cwd\n") && !replaced.stderr.contains("hunter2"), "{replaced:?}");
}

#[test]
fn the_responses_form_of_a_definition_is_flat() {
    let all: Value =
        serde_json::from_str(&User::bare().run(&["definitions", "--format", "openai-responses"]).stdout).unwrap();
    assert_eq!(
        [&all[0]["type"], &all[0]["name"], &all[0]["parameters"]["type"]],
        ["function", "mcpo_search_tools", "object"]
    );
}

#[test]
fn a_grant_after_the_dashes_grants_nothing_and_is_pointed_out() {
    let user = User::new();
    let refused = user.run(&["add", "s", "--", "absent", "--grant", "unsandboxed-exec"]);
    assert!(refused.code == 1 && !user.config_path().exists(), "{refused:?}");
    assert_has(&refused.stderr, "--grant has to come before it");
}
