//! What `serve` itself shows of the servers: direct tools, and their names in its instructions.

use serde_json::{Value, json};

use crate::support::{User, assert_has, client::Client, each, mcpo::scripted, up::Up};

fn direct_names(client: &mut Client) -> Vec<String> {
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    each(&tools, "name").into_iter().filter(|name| !name.starts_with("mcpo_")).map(String::from).collect()
}

#[test]
fn chosen_tools_have_valid_names_that_last_and_their_own_results() {
    let tools = ["say", "a.b", "a/b", &"long".repeat(30)]
        .map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    let up = Up::of(json!({ "fx": scripted(json!({ "tools": tools })), "other": scripted(json!({})) }));
    let user = up.user.with("MCPO_DIRECT_TOOLS", "fx/*");
    let mut client = Client::start(&user, &["serve"]);
    let mut names = direct_names(&mut client);
    assert_eq!(names, direct_names(&mut Client::start(&user, &["serve"])));
    let is_valid =
        |name: &String| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    names.sort();
    names.dedup();
    assert!(names.len() == 4 && names.iter().all(is_valid), "{names:?}");

    let result =
        json!({ "content": [{ "type": "text", "text": "x".repeat(70_000) }], "structuredContent": { "a": 1 } });
    let called =
        client.request("tools/call", json!({ "name": "fx__say", "arguments": { "result": result.to_string() } }));
    assert_eq!(called["result"], result);
}

#[test]
fn the_list_follows_the_server() {
    let up = Up::of(json!({ "fx": scripted(json!({})) }));
    let mut client = Client::start(&up.user.with("MCPO_DIRECT_TOOLS", "fx/grow*"), &["serve"]);
    assert_eq!(direct_names(&mut client), ["fx__grow"]);
    up.user.call("fx", "grow", json!({}));
    client.next("notifications/tools/list_changed");
    assert_eq!(direct_names(&mut client), ["fx__grow", "fx__grown"]);
}

#[test]
fn the_instructions_name_the_servers_and_stay_short() {
    let instructions = |user: &User| Client::greeted(&mut user.command(&["serve"]), json!({})).1["instructions"].take();
    let up = Up::of(json!({ "notes": scripted(json!({})) }));
    up.user.get_server("notes", 60);
    assert_has(&instructions(&up.user), "notes (mirror, say");

    let user = User::new();
    user.write_servers(
        (0..900).map(|number| (format!("server{number}"), json!({ "command": "x" }))).collect::<Value>(),
    );
    let many = instructions(&user);
    assert_has(&many, "server0");
    assert!(many.as_str().unwrap().chars().count() <= 1500, "{many}");
}

#[test]
fn a_tool_for_an_apps_interface_is_hidden_from_the_model() {
    let tool = |name, audience| json!({ "name": name, "_meta": { "ui": { "visibility": [audience] } } });
    let up = Up::of(json!({ "fx": scripted(json!({ "tools": [tool("redraw", "app"), tool("draw", "model")] })) }));
    assert_eq!(each(&up.user.invoke("mcpo_list_tools", json!({ "server_name": "fx" }))["tools"], "name"), ["draw"]);
    assert!(!up.user.run(&["search", "redraw"]).stdout.contains("redraw"));
    assert_eq!(up.post("fx/redraw", &[], "{}").second_word(), "404");
}
