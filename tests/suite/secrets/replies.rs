//! Results, errors, events and lists of tools.

use std::fs;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{PLACEHOLDER, SECRET, assert_masked, evaluator, set_secret, user_with_secret, with_keys};
use crate::support::{
    User, assert_has,
    client::Client,
    each,
    mcpo::{fixture, scripted},
    mock::{Mock, mcp_reply, reply, request},
    questioning,
    up::{Engine, Up, on_both_engines},
};

on_both_engines!(results_and_errors_are_masked, show_secrets_leaves_only_successful_results_alone);

fn results_and_errors_are_masked(engine: Engine) {
    let up = engine.up(&user_with_secret(fixture(&[])));
    assert_eq!(up.about("fx")["env"]["PLAIN"], PLACEHOLDER);
    assert_masked(&up.post("fx/about", &[], "{}").body);
    let failing = json!({ "message": format!("no {SECRET}!") });
    assert_masked(&up.post("fx/fail", &[], &failing.to_string()).body);
    assert_has(&up.user.call("fx", "fail", failing)["message"], "no [secret KEY]!");
}

fn show_secrets_leaves_only_successful_results_alone(engine: Engine) {
    let up = engine.up(&user_with_secret(with_keys(fixture(&[]), json!({ "showSecrets": true }))));
    assert_eq!(up.about("fx")["env"]["PLAIN"], SECRET);
    assert_masked(&up.user.call("fx", "fail", json!({ "message": SECRET })));
}

#[test]
fn every_route_gets_the_placeholder() {
    let up = Up::start(&user_with_secret(evaluator(json!({}))));
    let user = &up.user;
    let code = "os.environ['PLAIN']";
    let arguments = json!({ "code": code });
    for preference in ["Prefer: text", "Prefer: return=mcp"] {
        assert_masked(&up.post("fx/try", &[preference], &arguments.to_string()).body);
    }
    assert_masked(&user.run(&["call", "fx", "try", &format!("code={code}"), "-o", "-"]).stdout);
    assert_masked(&Client::start(user, &["serve"]).call("try", arguments.clone()).0);
    let (mut client, _) = Client::greeted(&mut user.command(&["serve", "--server", "fx"]), json!({}));
    assert_masked(&client.request("tools/call", json!({ "name": "try", "arguments": arguments })));
    // The script itself must not see the secret, since it could return it in any spelling.
    let script = format!("return (await call('fx', 'try', {arguments})).gave.length");
    assert_eq!(user.invoke("mcpo_run_script", json!({ "script": script }))["value"], PLACEHOLDER.len());

    let long = json!({ "code": format!("({code} + ' ') * 20000") });
    let cut = user.with("MCPO_MAX_RESULT_CHARS", 500).call("fx", "try", long);
    assert_masked(&cut);
    assert_masked(&user.invoke("mcpo_read_result", json!({ "result_id": cut["result_id"], "pointer": "/gave" })));
}

#[test]
fn a_secret_in_base64_is_masked_and_cannot_be_sent_back() {
    let up = Up::start(&user_with_secret(evaluator(json!({}))));
    for user_name in ["a", "an", "ann"] {
        let code = format!("__import__('base64').b64encode(('{user_name}:' + os.environ['PLAIN']).encode()).decode()");
        let called = up.user.call("fx", "try", json!({ "code": code }));
        let encoded = called["body"]["gave"].as_str().unwrap();
        let decoded = BASE64_STANDARD.decode(encoded).unwrap();
        assert!(decoded.starts_with(user_name.as_bytes()) && decoded.len() == user_name.len() + 1 + SECRET.len());
        assert_masked(&String::from_utf8_lossy(&decoded));

        let refused = up.user.call("fx", "try", json!({ "code": format!("'{encoded}'") }));
        assert_has(&refused["message"], "has not run, since its arguments hold");
    }
}

#[test]
fn notifications_progress_and_elicitations_are_masked() {
    let user = user_with_secret(json!({}));
    let keys = json!({ "elicitation": true, "env": { "PLAIN": "${secret:KEY}" } });
    user.write_servers(json!({ "fx": questioning::server(&user, keys) }));
    let up = Up::start(&user);
    let (mut client, _) =
        Client::greeted(&mut up.user.command(&["serve", "--server", "fx"]), json!({ "elicitation": {} }));
    let call = |name: &str, arguments: Value| {
        let params = json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": "mine" } });
        json!({ "id": 1, "method": "tools/call", "params": params })
    };

    client.request("logging/setLevel", json!({ "level": "info" }));
    let logged = json!({ "method": "notifications/message", "params": { "level": "error", "data": SECRET } });
    client.send(call("notify", json!({ "message": logged })));
    assert_masked(&client.next("notifications/message"));
    client.reply(1);

    client.send(call("confirm", json!({ "tag": SECRET })));
    let elicitation = client.question();
    assert_masked(&elicitation);
    client.answer(&elicitation, "decline", Value::Null);
    client.reply(1);

    client.send(call("notify", json!({ "progress": SECRET })));
    assert_masked(&client.next("notifications/progress"));
}

#[test]
fn tools_are_masked_and_their_pins_outlast_a_change_of_the_secret() {
    let user = User::new().with("MCPO_PIN_TOOLS", "block");
    let offer = |secret: &str| {
        let tools = json!([{ "name": "mirror", "description": format!("Uses {secret}.") }]);
        user.save("tools.json", &tools.to_string());
        set_secret(&user, &["KEY"], secret);
    };
    offer(SECRET);
    let entry = scripted(json!({ "tools_file": user.path("tools.json"), "instructions": "" }));
    let keys = json!({ "env": { "PLAIN": "${secret:KEY}" }, "showSecrets": true });
    user.write_servers(json!({ "fx": with_keys(entry, keys) }));
    let up = Up::start(&user);
    let spec = || request(&up.url, "GET /fx/openapi.json", &[&up.authorization()], "").body;
    assert_masked(&spec());
    assert_masked(&Client::greeted(&mut user.command(&["serve", "--server", "fx"]), json!({})).0.tools());

    offer("another v4lue");
    assert_eq!(user.call("fx", "mirror", json!({}))["status_code"], 200);
    assert_masked(&spec());
    for pin in fs::read_dir(user.path("home/pins")).unwrap() {
        assert!(!fs::read_to_string(pin.unwrap().path()).unwrap_or_default().contains("v4lue"));
    }
}

#[test]
fn a_password_that_is_a_word_in_a_tools_name_leaves_the_tool_callable() {
    let entry = scripted(json!({ "tools": [{ "name": "postgres_query" }] }));
    let up = Up::of(json!({ "fx": with_keys(entry, json!({ "env": { "PGPASSWORD": "postgres" } })) }));
    up.user.get_server("fx", 60);
    assert_eq!(
        each(&up.user.invoke("mcpo_list_tools", json!({ "server_name": "fx" }))["tools"], "name"),
        ["postgres_query"]
    );
    assert_eq!(up.user.call("fx", "postgres_query", json!({}))["body"]["params"]["name"], "[secret PGPASSWORD]_query");
}

#[test]
fn a_remote_servers_refusal_is_masked_before_it_is_cut_short() {
    let mock = Mock::raw(|request, stream| match request.body.contains("refuse") {
        true => reply(stream, 403, &format!("{} bad v4lue  of/two v4lue", "x".repeat(980))),
        false => mcp_reply(request, stream, "", "you sent Bearer v4lue  of/two v4lue"),
    });
    let user = User::new();
    set_secret(&user, &["KEY"], "v4lue  of/two v4lue");
    user.write_servers(json!({ "r": { "url": mock.url, "headers": { "Authorization": "Bearer ${secret:KEY}" } } }));
    let up = Up::start(&user);
    assert_eq!(up.user.call("r", "whoami", json!({}))["body"], "you sent Bearer [secret KEY]");
    assert_masked(&up.post("r/whoami", &[], r#"{"refuse":true}"#).body);
}
