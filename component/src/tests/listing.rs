//! The tools that list, describe and search.

use serde_json::json;

use super::fake::{Fake, assert_has, blank_spec, entry, not_found, not_ready, reply, spec};
use crate::{internal::Kind, platform::Transport};

fn mixed() -> Fake {
    let off = json!({ "command": "x", "disabled": true });
    let servers = json!({
        "s": entry(), "off": off, "new": entry(), "blank": entry(), "key": entry(), "hangs": entry(), "a/b": {},
    });
    Fake::default().servers(servers).kind(Kind::Plain).gateway(|line, _| match line {
        "GET /s/openapi.json" => spec(),
        "GET /blank/openapi.json" => blank_spec(),
        "GET /key/openapi.json" => reply(403, ""),
        "GET /hangs/openapi.json" => Err(Transport::TimedOut),
        _ => not_found(),
    })
}

#[test]
fn each_server_is_listed_in_order_with_its_own_state() {
    let listing = mixed().list_servers();
    let states: Vec<_> = listing["servers"].as_array().unwrap().iter().map(|server| &server["state"]).collect();
    assert_eq!(states, ["unknown", "failed", "unreachable", "unauthorized", "not_mounted", "disabled", "ready"]);
    assert_has(&listing["warnings"][0], "\"a/b\" keeps mcpo from starting");
}

#[test]
fn a_search_does_without_the_servers_that_give_no_tools_and_names_them() {
    let found = mixed().search("editing");
    assert_eq!(found["results"][0]["signature"], "t(dry_run?: boolean, edits?: any[])");
    assert_eq!(found["unavailable"], json!(["a/b", "blank", "hangs", "key", "new"]));
}

#[test]
fn a_search_says_when_every_match_is_weak() {
    let stray = "bake a banana cake on a dry day";
    let fake = Fake::default().servers(json!({ "s": entry() })).gateway(|_, _| spec());
    assert_has(&fake.search(stray)["hint"], "Every match is weak");
    assert_eq!(fake.search("edit a file").get("hint"), None);

    let with_other_advice = mixed().search(stray);
    assert_has(&with_other_advice["hint"], "Every match is weak");
    assert_has(&with_other_advice["hint"], "why a server is unavailable");
}

#[test]
fn a_tool_is_listed_and_described_unless_it_is_denied() {
    let fake = mixed();
    assert_eq!(fake.list_tools()["tools"][0]["request_schema"], fake.schema("t")["request_schema"]);
    assert_eq!(fake.schema("tt")["candidates"], json!(["t"]));

    let denying = mixed().with("MCPO_DENY_TOOLS", "other, s/t");
    assert_eq!(denying.list_tools()["tools"], json!([]));
    assert_eq!(denying.schema("t")["error"], "tool_not_found");
    assert_eq!(denying.search("")["total"], 0);
}

#[test]
fn a_wait_ends_as_soon_as_the_server_is_ready_or_has_failed() {
    let starting_until = |end: fn() -> _| {
        let fake = Fake::default().gateway(move |_, now| if now < 2.0 { not_ready("starting") } else { end() });
        let server = fake.get_server("s", 60.0);
        assert!(fake.requests.borrow().len() < 100);
        server
    };
    assert_eq!(starting_until(spec)["state"], "ready");
    assert_eq!(starting_until(|| not_ready("failed"))["stderr_tail"], "oops");
}

#[test]
fn a_result_cap_that_is_no_number_stops_only_the_tools_that_use_it() {
    let fake = mixed().with("MCPO_MAX_RESULT_CHARS", "lots");
    assert_eq!(fake.list_tools()["error"], "bad_request");
    assert_eq!(fake.get_server("s", 0.0)["state"], "ready");
}
