//! What a tool loses by changing, until the change is approved.

use serde_json::{Value, json};

use super::{
    fixture::{Http, received, user_with},
    model::Decision::{Allowed, Ask, Hidden},
    replies::of_outcome,
};
use crate::{
    support::{User, eventually, questioning::person, up::Up},
    team::add_key,
};

fn await_mark(user: &User, is_changed: bool) {
    eventually("the mark on the tool is as expected", || {
        let schema = user.invoke("mcpo_get_tool_schema", json!({ "server_name": "fx", "tool_name": "shift" }));
        (schema["changed"] == true) == is_changed
    });
}

fn change(user: &User) {
    assert_eq!(user.call("fx", "get_note", json!({ "change": true }))["status_code"], 200);
    await_mark(user, true);
}

#[test]
fn a_changed_tool_is_not_read_only_whatever_it_or_the_entry_claims() {
    for keys in [json!({}), json!({ "readOnlyTools": ["shift"] })] {
        let up = Up::start(&user_with(json!({ "fx": keys })));
        let user = &up.user;
        let reader = Http::with_key(&up, &add_key(user, "reader", &["--read-only"]));
        let arguments = json!({ "tag": "tagged" });
        let call = json!({ "server_name": "fx", "tool_name": "shift", "arguments_json": arguments });
        let decisions = || {
            [
                user.with("MCPO_READ_ONLY", true).invoke("mcpo_call_tool", call.clone()),
                user.invoke("mcpo_call_read_only_tool", call.clone()),
                user.with("MCPO_ASK", "writes").invoke("mcpo_call_tool", call.clone()),
            ]
            .map(|outcome| of_outcome(&outcome).unwrap())
        };
        change(user);
        assert_eq!(decisions(), [Hidden, Hidden, Ask]);
        assert_eq!(reader.send("POST /fx/shift", &arguments).second_word(), "404");
        assert_eq!(received(user, "tagged"), 0);

        assert_eq!(user.granted().run(&["approve", "fx", "--yes"]).code, 0);
        await_mark(user, false);
        assert_eq!(decisions(), [Allowed; 3]);
        assert_eq!(reader.send("POST /fx/shift", &arguments).second_word(), "200");
    }
}

#[test]
fn a_remembered_approval_lapses_when_its_tool_changes() {
    let up = Up::start(&user_with(json!({ "fx": { "askTools": ["shift", "put_note"] } })));
    let mut client = person(&up.user, &["serve"]);
    for tool in ["shift", "put_note"] {
        client.begin(1, tool, json!({}));
        let prompt = client.question();
        client.answer(&prompt, "accept", json!({ "remember": true }));
        assert_eq!(client.result(1).1["status_code"], 200);
        assert_eq!(client.call(tool, json!({})).1["status_code"], 200);
    }
    change(&up.user);
    client.begin(2, "shift", json!({ "tag": "tagged" }));
    let prompt = client.question();
    client.answer(&prompt, "decline", Value::Null);
    assert_eq!(client.result(2).1["error"], "declined");
    assert_eq!(received(&up.user, "tagged"), 0);
    assert_eq!(client.call("put_note", json!({})).1["status_code"], 200);
}
