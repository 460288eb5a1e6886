//! Files into and out of a call, and what `add` drops.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, mcpo::scripted, mock::Mock, up::Up};

#[test]
fn an_at_sign_sends_a_files_text_and_leaves_a_handle_alone() {
    let mock = Mock::always(200, "0");
    let user = mock.user().with("MCPO_CHECK_ARGUMENTS", false);
    fs::write(user.path("notes"), "\u{feff}é \"one\"\r\ntwo\n").unwrap();
    assert_eq!(user.run(&["call", "s", "t", "a@=notes", "b=@scope/name", "c=@"]).code, 0);
    assert_eq!(mock.requests()[0].body, json!({ "a": "é \"one\"\r\ntwo\n", "b": "@scope/name", "c": "@" }).to_string());

    fs::write(user.path("picture.png"), b"\x89PNG\xff").unwrap();
    for (argument, cause) in [("a@=missing.txt", "cannot read missing.txt"), ("a@=picture.png", "neither UTF-8")] {
        assert_has(&user.run(&["call", "s", "t", argument]).stderr, cause);
    }
    assert_eq!(mock.posts(), 1);
}

#[test]
fn a_value_that_could_mean_a_file_is_refused_and_any_other_is_literal() {
    let mock = Mock::always(200, "0");
    let user = mock.user().with("MCPO_CHECK_ARGUMENTS", false);
    fs::write(user.path("notes"), "private").unwrap();
    for argument in ["a=@notes", "a=@missing.txt", "a=@./missing", "a=@/missing", "a=@~/missing", "a=@-"] {
        let ran = user.run(&["call", "s", "t", argument]);
        assert!(ran.code == 2 && ran.stderr.contains("ambiguous") && ran.stderr.contains("a@=FILE"), "{ran:?}");
    }
    assert_has(&user.run(&["call", "s", "t", "a@=notes", "a=twice"]).stderr, "a is given twice");
    assert_eq!(user.run(&["call", "s", "t", "@=notes"]).code, 2);
    assert_eq!(mock.posts(), 0);

    let ran = user.run(&["call", "s", "t", "a=notes", "b=@alice", r#"c:="@notes""#, "d=x@=notes"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    let sent = json!({ "a": "notes", "b": "@alice", "c": "@notes", "d": "x@=notes" });
    assert_eq!(mock.requests()[0].body, sent.to_string());
}

#[test]
fn a_servers_text_is_saved_exactly_whatever_it_looks_like() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let large = format!("{{\n  \"a\": \"{}\"\n}}", "x".repeat(2 << 20));
    let texts =
        ["{ \"a\": 1.0,\r\n  \"b\": \"\\u00e9\" }", "[1]\n", "1.10", "42", "\"quoted\"", "null", "", "data:;base64,AA"];
    for text in texts.into_iter().chain([large.as_str()]) {
        up.user.save("result", &json!({ "content": [{ "type": "text", "text": text }] }).to_string());
        assert_eq!(up.user.run(&["call", "s", "say", "result@=result", "-o", "out"]).code, 0);
        assert!(fs::read_to_string(up.user.path("out")).unwrap() == text, "{text:.40}");
    }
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
