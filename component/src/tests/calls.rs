//! mcpo_call_tool and mcpo_read_result.

use serde_json::json;

use super::fake::{Answer, Fake, assert_has, entry, not_found, not_ready, reply, result, spec};
use crate::{platform::Transport, tools};

/// A gateway that answers each POST with 200 and this body, and each GET with `get`.
fn gateway(body: &str, get: impl Fn(f64) -> Answer + 'static) -> Fake {
    let body = body.to_owned();
    Fake::default().gateway(move |line, now| if line.starts_with("POST") { reply(200, &body) } else { get(now) })
}

#[test]
fn a_successful_call_asks_for_the_spec_and_nothing_else() {
    let fake = gateway("1", |_| spec());
    assert_eq!(fake.call("t", r#"{ "dry_run": true }"#), json!({ "status_code": 200, "body": 1 }));
    assert_eq!(*fake.requests.borrow(), ["GET /s/openapi.json", "POST /s/t"]);
    assert_eq!(*fake.posted.borrow(), [r#"{"dry_run":true}"#]);
}

#[test]
fn a_misspelt_name_a_lone_surrogate_and_a_disabled_tool_are_never_sent() {
    let fake = gateway("1", |_| spec()).servers(json!({ "s": { "disabledTools": ["wipe"] } }));
    assert_eq!(fake.call("t", r#"{"dryRun": true}"#)["unknown"], json!(["dryRun"]));
    assert_eq!(fake.call("t", r#"{"edits": ["\ud800"]}"#)["error"], "invalid_arguments_json");
    assert_eq!(fake.call("wipe", "{}")["error"], "tool_not_allowed");
    assert!(fake.posted.borrow().is_empty());
}

#[test]
fn json_in_a_string_is_decoded_with_a_note() {
    let fake = gateway("1", |_| spec());
    assert_has(&fake.call("t", r#"{"edits": "[1.10, 2]"}"#)["notes"][0], "Decoded \"edits\"");
    assert_eq!(*fake.posted.borrow(), [r#"{"edits":[1.10,2]}"#]);
}

#[test]
fn a_call_that_goes_ahead_unchecked_says_so() {
    let failures: [fn(f64) -> Answer; 5] = [
        |_| Err(Transport::TimedOut),
        |_| Err(Transport::Broken("reset".into())),
        |_| reply(500, "no"),
        |_| reply(503, "busy"),
        |_| reply(200, "<html>"),
    ];
    for get in failures {
        let called = gateway("1", get).call("t", r#"{"dryRun": true}"#);
        assert_eq!(called["status_code"], 200);
        assert_has(&called["notes"][0], "were not checked");
    }
    let silent = Fake::default().gateway(|_, _| Err(Transport::TimedOut));
    assert_has(&silent.call("t", r#"{"dryRun": true}"#)["notes"], "were not checked");
}

#[test]
fn the_503_for_a_failed_servers_spec_is_the_calls_reply() {
    let fake = gateway("1", |_| not_ready("failed"));
    let called = fake.call("t", r#"{"dryRun": true}"#);
    assert!(called["status_code"] == 503 && called["message"] == "it is failed", "{called}");
    assert!(fake.posted.borrow().is_empty());
}

#[test]
fn a_call_to_a_starting_server_waits_to_be_checked() {
    let late = gateway("1", |now| if now < 60.0 { not_ready("starting") } else { spec() });
    assert_eq!(late.call("t", r#"{"dryRun": true}"#)["error"], "unknown_arguments");
    let never = gateway("1", |_| not_ready("starting"));
    assert_eq!(never.call("t", r#"{"dryRun": true}"#)["timed_out"], true);
    assert!(late.posted.borrow().is_empty() && never.posted.borrow().is_empty());
}

#[test]
fn a_404_says_whether_the_server_or_the_tool_is_unknown() {
    let fake = Fake::default().gateway(|line, _| if line.starts_with("POST") { not_found() } else { spec() });
    assert_has(&fake.call("tt", "{}")["hint"], "Did you mean t?");
    let fake = Fake::default().gateway(|_, _| not_found()).servers(json!({ "s": entry() }));
    assert_has(&fake.call("t", "{}")["message"], "unknown server");
}

#[test]
fn images_go_to_a_host_that_shows_them_and_otherwise_stay() {
    let body = r#"["data:image/png;base64,AA==","text"]"#;
    let showing = gateway(body, |_| spec()).call_context(|call_context| call_context.shows_images = true);
    assert_eq!(showing.call("t", "{}"), json!({ "status_code": 200, "body": ["[image 1]", "text"] }));
    assert_eq!(showing.images.borrow()[0].data, "AA==");
    assert_eq!(gateway(body, |_| spec()).call("t", "{}")["body"].to_string(), body);
}

fn oversized() -> Fake {
    let body = json!({ "rows": (0..100).collect::<Vec<_>>() }).to_string();
    gateway(&body, |_| spec()).with("MCPO_MAX_RESULT_CHARS", "100").with("MCPO_RESULTS_DIR", "/results")
}

#[test]
fn a_cut_body_can_be_read_by_its_id() {
    let fake = oversized();
    let id = fake.call("t", "{}")["result_id"].take();
    let read = |id, pointer| result(tools::read_result(&fake.context(), id, Some(pointer), Some(98), None));
    assert_eq!(read(id.as_str().unwrap(), "/rows"), json!({ "value": [98, 99], "next_offset": null, "total": 100 }));
    assert_eq!(read(id.as_str().unwrap(), "/nope")["error"], "invalid_pointer");
    assert_eq!(read("../config", "")["error"], "result_not_found");
}

#[test]
fn the_bundled_host_stores_results_itself() {
    let fake = oversized().call_context(|_| {});
    assert_eq!(fake.call("t", "{}")["result_id"], "the-hosts-id");
    assert!(fake.stored.borrow().len() == 1 && fake.files.borrow().is_empty());
}

#[test]
fn a_full_results_folder_keeps_no_partial_file() {
    let mut fake = oversized();
    fake.disk_is_full = true;
    let called = fake.call("t", "{}");
    assert!(called["truncated"] == true && called.get("result_id").is_none());
    assert!(fake.files.borrow().is_empty());
}
