//! Calls to the real mcpo: the check before, the failures, and large results.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use crate::support::{User, assert_has, chars, client::Client, mcpo::Mcpo, mock::Mock, mode};

#[test]
fn a_misspelt_argument_is_refused_before_the_tool_runs() {
    let Mcpo { user, .. } = &Mcpo::standard();
    let arguments = json!({ "path": "p", "edits": [{ "old_text": "a", "newText": "b" }], "dryRun": true });
    let refusal = user.call("fx", "edit", arguments.clone());
    assert_eq!(
        (&refusal["error"], &refusal["unknown"]),
        (&json!("unknown_arguments"), &json!(["edits[0].newText", "dryRun"]))
    );
    assert_has(refusal["message"].as_str().unwrap(), r#""dryRun" (did you mean "dry_run"?)"#);
    assert_has(&refusal["hint"], "edit(path: string, ");
    assert_eq!(user.call("fx", "about", json!({ "any": 1 }))["error"], "unknown_arguments");
    assert_eq!(user.call("fx", "about", json!({}))["body"]["runs"], 0);

    // Without the check, mcpo drops the unknown argument and runs the real edit.
    assert_eq!(user.with("MCPO_CHECK_ARGUMENTS", "false").call("fx", "edit", arguments)["body"]["dry_run"], false);

    let decoded =
        user.call("fx", "edit", json!({ "path": "[1]", "edits": r#"[{"old_text": "a"}]"#, "labels": { "free": 1 } }));
    assert_eq!(decoded["body"], json!({ "edits": 1, "dry_run": false, "labels": { "free": 1 } }));
    assert_eq!(decoded["notes"].as_array().unwrap().len(), 1);
    assert_has(&decoded["notes"][0], "edits");
}

#[test]
fn failures_explain_themselves_and_keep_their_body() {
    let mcpo = Mcpo::standard();
    let user = User::of(&mcpo.url);
    let words = "it's \"broken\"\n\t\u{1b}日本\\";
    let failed = user.call("fx", "fail", json!({ "message": words }));
    assert_eq!(
        (&failed["status_code"], &failed["body"]["detail"]["message"]),
        (&json!(500), &json!("Unexpected error"))
    );
    assert_eq!(failed["message"], format!("Error executing tool fail: {words}"));

    let invalid = user.call("fx", "echo", json!({ "times": "many" }));
    assert!(invalid["status_code"] == 422 && invalid["body"]["detail"].is_array());
    assert_has(&invalid["message"], "text: Field required; times: Input should be a valid integer");
    assert_eq!(invalid["hint"], "Call it as echo(text: string, times?: integer = 1)");

    let no_tool = user.call("fx", "ecko", json!({ "text": "" }));
    let no_server = user.call("fxx", "echo", json!({}));
    assert!(no_tool["status_code"] == 404 && no_tool["body"] == no_server["body"]);
    assert_has(&no_tool["message"], "unknown tool");
    assert_has(&no_tool["hint"], "Did you mean echo?");
    assert_has(&no_server["message"], "unknown server");
    assert_has(&no_server["hint"], "Did you mean fx?");

    let slow =
        json!({ "server_name": "fx", "tool_name": "sleep", "arguments_json": { "seconds": 60 }, "timeout_seconds": 1 });
    let late = user.invoke("mcpo_call_tool", slow);
    assert!(late["error"] == "http_error" && late["timed_out"] == true);
    assert_has(&late["hint"], "may still be running");
}

fn read(user: &User, id: &Value, pointer: &str, offset: &Value) -> Value {
    user.invoke("mcpo_read_result", json!({ "result_id": id, "pointer": pointer, "offset": offset, "max_chars": 9000 }))
}

#[test]
fn a_large_body_is_shrunk_and_can_be_paged_without_running_again() {
    let mcpo = Mcpo::standard();
    let whole = mcpo.user.call("fx", "rows", json!({ "count": 2000 }));
    let user = mcpo.user.with("MCPO_MAX_RESULT_CHARS", 1000);
    let cut = user.call("fx", "rows", json!({ "count": 2000 }));
    assert!(cut["truncated"] == true && cut["total_chars"] == chars(&whole["body"]) && chars(&cut["body"]) <= 1000);
    assert_eq!(cut["body"]["rows"][0], whole["body"]["rows"][0]);

    let id = &cut["result_id"];
    let top = read(&user, id, "", &json!(0));
    assert!(top["truncated"] == true && top["pointer"] == "/rows" && top["next_offset"].is_null());
    let mut rows = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let page = read(&user, id, "/rows", &offset);
        assert!(chars(&page) <= 9000 && page["total"] == 2000);
        rows.extend(page["value"].as_array().unwrap().clone());
        offset = page["next_offset"].clone();
    }
    assert_eq!(json!(rows), whole["body"]["rows"]);
    assert_eq!(read(&user, id, "/rows/7/name", &json!(6))["value"], "é");
    assert_eq!(mcpo.user.call("fx", "about", json!({}))["body"]["runs"], 2);

    for pointer in ["rows", "/nope", "/rows/2000", "/rows/01"] {
        assert_eq!(read(&user, id, pointer, &json!(0))["error"], "invalid_pointer");
    }
    for id in ["../gateway", "0123456789abcdef0123456789abcdef"] {
        assert_eq!(read(&user, &json!(id), "", &json!(0))["error"], "result_not_found");
    }
}

#[test]
fn a_20_mb_result_works() {
    let Mcpo { user, .. } = &Mcpo::standard();
    let cut = user.call("fx", "echo", json!({ "text": "abcdefghi ", "times": 2_000_000 }));
    assert_eq!(cut["total_chars"], 20_000_002);
    assert_eq!(read(user, &cut["result_id"], "", &json!(19_999_995))["value"], "fghi ");
}

#[test]
fn stored_results_are_private_and_bounded_and_optional() {
    let mock = Mock::always(200, "not JSON ".repeat(100));
    let user = mock.user().with("MCPO_MAX_RESULT_CHARS", 100);
    let store = || {
        let id = user.call("s", "t", json!({}))["result_id"].take();
        (user.path(&format!("home/results/{}.json", id.as_str().unwrap())), id)
    };
    let age =
        |path, hours| File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
    let (old, old_id) = store();
    assert_eq!((mode(&old), mode(user.path("home/results"))), (0o600, 0o700));
    age(&old, 25);
    assert_eq!(read(&user, &old_id, "", &json!(0))["error"], "result_not_found");

    let (large, _) = store();
    let theirs = user.path("home/results/notes.json");
    File::options().write(true).open(&large).unwrap().set_len(300 << 20).unwrap();
    fs::write(&theirs, "").unwrap();
    age(&large, 1);
    age(&theirs, 100);
    assert!(store().0.exists() && !large.exists() && theirs.exists());

    let unstored = user.with("MCPO_RESULTS_DIR", "/dev/null/x").call("s", "t", json!({}));
    assert!(unstored["total_chars"] == 900 && unstored.get("result_id").is_none() && chars(&unstored["body"]) <= 100);
}

#[test]
fn a_redirect_is_a_failure_to_the_shell_the_audit_log_and_an_mcp_client() {
    let user = Mock::always(307, "").user();
    let log = user.path("audit");
    let ran = user.with("MCPO_AUDIT_LOG", log.display()).run(&["call", "fx", "t", "--json"]);
    assert_has(&ran.stdout, r#""status_code":307"#);
    let line: Value = serde_json::from_slice(&fs::read(log).unwrap()).unwrap();
    let (result, _) = Client::start(&user, &["serve"]).call("t", json!({}));
    assert_eq!((ran.code, &line["outcome"], &result["isError"]), (1, &json!("tool_error"), &json!(true)));
}
