//! Placeholders and secrets in a call's arguments.

use serde_json::{Value, json};

use super::{PLACEHOLDER, set_secret, user_with_secret};
use crate::{
    support::{
        assert_has,
        client::Client,
        mcpo::fixture,
        questioning::{notes, user_with},
        up::{Engine, Up, on_both_engines},
    },
    team::{add_key, page, send},
};

on_both_engines!(a_call_that_holds_a_placeholder_is_refused);

fn a_call_that_holds_a_placeholder_is_refused(engine: Engine) {
    let up = engine.up(&user_with_secret(fixture(&[])));
    let edit = |text: &str| json!({ "path": ".env", "edits": [{ "old_text": "a", "new_text": text }] });
    let refused = up.user.call("fx", "edit", edit("KEY=[secret KEY]\n"));
    assert_eq!(refused["error"], "bad_request");
    assert_has(&refused["message"], "has not run, since its arguments hold [secret KEY]");
    let escaped = edit(PLACEHOLDER).to_string().replace("[secret ", r"\u005bsecret\u0020");
    assert_eq!(up.post("fx/edit", &[], &escaped).second_word(), "400");
    assert_eq!(up.about("fx")["runs"], 0);

    assert_eq!(up.user.call("fx", "edit", edit("[secret OTHER]"))["status_code"], 200);
}

#[test]
fn a_server_that_is_used_as_itself_gets_no_placeholder_and_no_one_is_asked() {
    let up = Up::start(&user_with(json!({ "askTools": ["write"], "env": { "API_TOKEN": "the-v4lue" } })));
    let (mut client, _) = Client::greeted(&mut up.user.command(&["serve", "--server", "fx"]), json!({}));
    let params = json!({ "name": "write", "arguments": { "text": "[secret API_TOKEN]" } });
    assert_has(&client.request("tools/call", params), "its arguments hold [secret API_TOKEN]");
    assert_eq!(notes(&up.user, "ran"), [""; 0]);
    assert!(!up.user.run(&["pending", "--json"]).stdout.contains("write"));
}

#[test]
fn a_prompt_masks_only_the_secrets_of_its_own_instance() {
    let env = json!({ "DEFAULT_DB": "production", "TOKEN": "${secret:TOKEN}" });
    let user = user_with(json!({ "askTools": ["write"], "per": "user", "confine": false, "env": env }));
    let up = Up::start(&user);
    let ann = add_key(&user, "ann", &[]);
    set_secret(&user, &["TOKEN"], "the-owners");
    set_secret(&user, &["TOKEN", "--user", "ann"], "anns-own");
    set_secret(&user, &["TOKEN", "--user", "bob"], "DATABASE");

    let arguments = json!({ "sql": "DROP DATABASE production", "password": "anns-own the-owners" });
    assert_eq!(send(&up, &ann, "POST /fx/write", arguments).second_word(), "428");
    let pending = page(&up, &ann, json!({ "ask": "pending" }));
    let shown: Value = pending["calls"][0]["arguments"].as_str().unwrap().parse().unwrap();
    assert_eq!(shown, json!({ "sql": "DROP DATABASE production", "password": "[secret TOKEN] the-owners" }));
}
