//! Whom an entry's lists, the flags of `up` and a client's flags bind.

use serde_json::json;

use super::{
    draw::Caller,
    fixture::{received, user_with},
    model::{
        Decision::{self, Allowed, Ask, Hidden, Withheld},
        Source,
    },
    replies::of_outcome,
    routes::{Connections, Route},
};
use crate::support::{client::Client, eventually, up::Up};

/// Each case has a server, a tool and the decision.
fn assert_on_every_route(up: &Up, caller: &Caller, cases: &[(&str, &str, Decision)]) {
    let mut connections = Connections::open(up, "ann", caller, "");
    for &(server, tool, decision) in cases {
        up.user.get_server(server, 60);
        for route in Route::ALL {
            let context = format!("{server}/{tool} by {route:?}");
            let is_listed = connections.list(route, server).unwrap().contains(tool);
            assert_eq!(is_listed, decision != Hidden && route != Route::Script, "{context}");
            let before = received(&up.user, "tagged");
            assert_eq!(connections.call(route, server, tool, "tagged"), Ok(decision), "{context}");
            assert_eq!(received(&up.user, "tagged") > before, decision == Allowed, "{context}");
        }
    }
}

#[test]
fn exclude_tools_and_globs_in_disabled_tools_hide_on_every_route() {
    let up = Up::start(&user_with(json!({
        "excluding": { "excludeTools": ["delete_note"] },
        "globbing": { "disabledTools": ["delete_*", "PUT_*"], "askTools": ["*_note"] },
    })));
    let cases = [
        ("excluding", "delete_note", Hidden),
        ("excluding", "put_note", Allowed),
        ("globbing", "delete_note", Hidden),
        ("globbing", "put_note", Hidden),
        ("globbing", "get_note", Ask),
        ("globbing", "list_notes", Allowed),
    ];
    assert_on_every_route(&up, &Caller::default(), &cases);
}

#[test]
fn the_flags_of_up_bind_the_owner_and_keys_whatever_they_allow() {
    let user = user_with(json!({ "fx": { "readOnlyTools": ["list_*", "delete_*"] } }));
    let up = Up::with_flags(&user, &["--deny-tools", "*/delete_*", "--read-only", "true"]);
    let cases = [
        ("fx", "delete_note", Hidden),
        ("fx", "put_note", Hidden),
        ("fx", "get_note", Allowed),
        ("fx", "list_notes", Allowed),
    ];
    let everything = Source { allow: vec!["fx/*".into()], ..Source::default() };
    for key in [None, Some(everything.clone())] {
        assert_on_every_route(&up, &Caller { key, flags: everything.clone(), is_in_project: false }, &cases);
    }
}

#[test]
fn the_first_client_loosens_nothing_and_a_later_one_tightens_only_its_own_calls() {
    let user = user_with(json!({ "fx": {} }));
    user.write_config(json!({ "gateway": { "ask": "writes" }, "mcpServers": user.servers() }));
    let join = |flags: &[&str]| Client::start(&user, &[&["serve", "--up"], flags].concat());
    let call = |client: &mut Client, tool| of_outcome(&client.call(tool, json!({ "tag": "tagged" })).1);
    let mut first = join(&["--ask", "listed", "--pin-tools", "off"]);
    assert_eq!(call(&mut first, "put_note"), Ok(Ask));
    let mut second = join(&["--pin-tools", "block"]);
    assert_eq!(call(&mut second, "put_note"), Ok(Ask));

    second.call("get_note", json!({ "change": true }));
    eventually("the change is blocked", || call(&mut second, "shift") == Ok(Withheld));
    assert_eq!([call(&mut first, "shift"), call(&mut join(&[]), "shift")], [Ok(Ask), Ok(Ask)]);
    assert_eq!(received(&user, "tagged"), 0);
    user.run(&["down"]);
}

#[test]
fn the_first_clients_restrictions_do_not_bind_a_later_one() {
    let user = user_with(json!({ "fx": {} }));
    let mut first = Client::start(&user, &["serve", "--up", "--ask", "writes", "--deny-tools", "fx/delete_*"]);
    let decisions =
        |client: &mut Client| ["put_note", "delete_note"].map(|tool| of_outcome(&client.call(tool, json!({})).1));
    assert_eq!(decisions(&mut first), [Ok(Ask), Ok(Hidden)]);
    assert_eq!(decisions(&mut Client::start(&user, &["serve", "--up"])), [Ok(Allowed), Ok(Allowed)]);
    user.run(&["down"]);
}
