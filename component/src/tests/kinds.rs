//! What depends on the gateway's kind, and how that is found.

use mcpo_tools_shared::protocol;
use serde_json::{Value, json};

use super::fake::{Answer, Fake, assert_has, assert_lacks, blank_spec, entry, not_found, reply, spec};
use crate::{
    edits::identify,
    internal::{Identity, Kind},
    platform::Transport,
};

const ROOT: &str = "GET /openapi.json";

fn root_of_up() -> Answer {
    reply(200, json!({ "x-mcpo-tools": { "config": "/theirs.json" } }))
}

fn without_tools(root: fn() -> Answer) -> Fake {
    Fake::default().servers(json!({ "s": entry(), "too": entry() })).gateway(move |line, _| match line {
        ROOT => root(),
        "POST /s/t" => not_found(),
        _ => blank_spec(),
    })
}

#[test]
fn a_gateway_is_managed_only_if_it_says_so() {
    let identity = |root: fn() -> Answer| identify(&Fake::default().gateway(move |_, _| root()).context());
    assert_eq!(identity(root_of_up), Identity::Managed(Some("/theirs.json".into())));
    assert_eq!(identity(|| reply(401, json!({ "detail": "", "x-mcpo-tools": {} }))), Identity::Managed(None));
    assert_eq!(identity(|| reply(200, json!({ "info": { "title": "mcpo-tools gateway" } }))), Identity::Plain);
    assert_eq!(identity(|| reply(200, json!({ "info": { "title": "MCP OpenAPI Proxy" } }))), Identity::Plain);
    assert_eq!(identity(|| Err(Transport::TimedOut)), Identity::Plain);
    assert_eq!(identify(&Fake::default().context()), Identity::Plain);
}

#[test]
fn a_tool_that_needs_approval_is_sent_only_to_a_gateway_of_our_protocol_number() {
    let call = |root: Value| {
        let fake = Fake::default().servers(json!({ "s": { "command": "x", "askTools": ["t"] } }));
        let fake = fake.gateway(move |line, _| match line {
            ROOT => reply(200, &root),
            "POST /s/t" => reply(200, 7),
            _ => spec(),
        });
        (fake.call("t", "{}"), fake.count("POST /s/t"))
    };
    let numbered = |number: Option<u32>| json!({ "x-mcpo-tools": {}, "x-mcpo-tools-protocol": number });
    assert_eq!(call(numbered(Some(protocol::NUMBER))).1, 1);
    for (root, words) in [
        (numbered(None), "Restart the gateway"),
        (numbered(Some(protocol::NUMBER + 1)), "Restart the MCP client"),
        (json!({ "info": {} }), "cannot enforce"),
    ] {
        let (result, sent) = call(root);
        assert_has(&result, words);
        assert_eq!(sent, 0);
    }
}

#[test]
fn a_gateway_that_cannot_read_the_protocol_number_is_to_be_restarted() {
    let fake = Fake::default().gateway(|_, _| reply(400, json!({ "detail": "x-mcpo-tools-client is not valid: …" })));
    assert_has(&fake.call("t", "{}")["hint"], "Restart the gateway");
    assert_eq!(identify(&fake.context()), Identity::Managed(None));
}

#[test]
fn the_root_document_is_asked_for_once_and_only_when_it_matters() {
    let healthy = Fake::default().servers(json!({ "s": entry() })).gateway(|_, _| spec());
    let told = without_tools(root_of_up).kind(Kind::Managed);
    for fake in [healthy, told] {
        fake.list_servers();
        fake.search("");
        fake.list_tools();
        fake.get_server("s", 0.0);
        assert_eq!(fake.count(ROOT), 0);
    }
    for fake in [without_tools(root_of_up), without_tools(|| Err(Transport::TimedOut))] {
        fake.list_servers();
        assert_eq!(fake.count(ROOT), 1);
    }
}

#[test]
fn under_a_managed_gateway_a_server_with_no_tools_is_ready() {
    let fake = without_tools(root_of_up);
    let server = fake.get_server("s", 0.0);
    assert!(server["state"] == "ready" && server["tool_count"] == 0, "{server}");
    assert_eq!(fake.list_servers()["servers"][0]["state"], "ready");
    assert_eq!(fake.search("")["unavailable"], json!([]));
    for said in [server, fake.list_tools(), fake.schema("t"), fake.call("t", "{}")] {
        assert_has(&said, "offers no tools");
        assert_lacks(&said, "failed");
    }
}

#[test]
fn on_plain_mcpo_a_server_with_no_tools_has_failed() {
    let fake = without_tools(not_found);
    assert_eq!(fake.get_server("s", 0.0)["state"], "failed");
    assert_eq!(fake.search("")["unavailable"], json!(["s", "too"]));
    assert_has(&fake.list_tools()["message"], "failed to start");
}

#[track_caller]
fn assert_names_the_file_and_the_fix(said: &Value) {
    for part in ["/theirs.json", "--config-path", "--home"] {
        assert_has(said, part);
    }
}

#[test]
fn a_client_that_has_not_joined_is_told_of_the_other_config_and_never_to_restart() {
    let fake = Fake::default().servers(json!({ "s": entry() })).kind(Kind::OtherConfig("/theirs.json".into()));
    assert_eq!(fake.call("t", "{}")["error"], "mcpo_base_url_not_configured");
    for said in [fake.call("t", "{}"), fake.get_server("s", 0.0), fake.list_servers()["note"].take()] {
        assert_names_the_file_and_the_fix(&said);
    }
    for edited in [fake.upsert("s", json!({ "command": "y" })), fake.remove_server("s")] {
        assert!(edited["restart_required"] == false && edited["warnings"] == json!([]), "{edited}");
        assert_names_the_file_and_the_fix(&edited["hint"]);
        assert_lacks(&edited["hint"], "restart");
    }
    fake.files.borrow_mut().clear();
    assert_names_the_file_and_the_fix(&fake.list_servers()["note"]);
}

#[test]
fn without_the_bundled_host_an_edit_asks_the_gateway_what_it_is() {
    let updated = |root| without_tools(root).upsert("s", json!({ "command": "y" }));
    assert_eq!(updated(not_found)["restart_required"], true);
    assert_eq!(updated(root_of_up)["restart_required"], false);
}
