//! A server's list of tools, and the arguments that its schemas take.

use serde_json::{Value, json};

use crate::support::{assert_has, client::Client, each, mcpo::scripted, mock::request, up::Up};

#[test]
fn every_page_is_listed_and_no_schema_or_name_hides_a_tool() {
    let deep = (0..55).fold(json!({}), |inner, _| json!({ "properties": { "a": inner } }));
    let schemas = [
        Value::Null,
        json!(true),
        json!({ "type": "array" }),
        json!({ "$ref": "#" }),
        json!({ "$ref": "#/nowhere", "properties": 5, "required": "a", "allOf": {} }),
        json!({ "patternProperties": { "(": { "type": "integer" } } }),
        deep,
    ];
    let mut tools: Vec<_> = schemas
        .iter()
        .enumerate()
        .map(|(index, schema)| json!({ "name": format!("t{index}"), "inputSchema": schema }))
        .collect();
    tools.extend(["a-b", "a.b", "docs", "openapi.json", "{x} /?%41日"].map(|name| json!({ "name": name })));
    let mut entry =
        scripted(json!({ "tools": ([&tools[..], &[json!({ "name": "off" }), json!(5)]].concat()), "page": 2 }));
    entry["disabledTools"] = json!(["off"]);
    let up = Up::of(json!({ "s": entry }));

    let listed = up.user.invoke("mcpo_list_tools", json!({ "server_name": "s", "include_schemas": false }));
    assert_eq!(each(&listed["tools"], "name"), each(&json!(tools), "name"));
    for name in each(&listed["tools"], "name") {
        assert_eq!(up.user.call("s", name, json!({}))["body"]["params"]["name"], name);
    }
    assert_eq!(up.post("s/off", &[], "{}").body, r#"{"detail":"Not Found"}"#);
    assert_has(&request(&up.url, "GET /s/openapi.json", &[&up.authorization()], "").body, r#""openapi":"3.1.0""#);
}

#[test]
fn a_changed_list_is_seen_by_the_next_search() {
    let up = Up::of(json!({ "fx": scripted(json!({})) }));
    let mut client = Client::start(&up.user, &["serve"]);
    let search = |client: &mut Client| {
        client.invoke("mcpo_search_tools", json!({ "query": "grown" }))["results"][0]["tool"] == "grown"
    };
    assert!(!search(&mut client));
    client.call("grow", json!({}));
    assert!(search(&mut client));
    assert_eq!(client.call("grown", json!({})).1["status_code"], 200);
}

#[test]
fn annotations_reach_hits_listings_and_schemas() {
    let annotations = json!({ "title": "Peek", "readOnlyHint": true, "destructiveHint": false });
    let up = Up::of(json!({ "s": scripted(json!({ "tools": [{ "name": "peek", "annotations": annotations }] })) }));
    let hit = up.user.invoke("mcpo_search_tools", json!({ "query": "peek" }))["results"][0].take();
    assert_eq!(hit["annotations"], json!({ "readOnlyHint": true }));
    assert_eq!(
        up.user.invoke("mcpo_list_tools", json!({ "server_name": "s" }))["tools"][0]["annotations"],
        annotations
    );
    let schema = up.user.invoke("mcpo_get_tool_schema", json!({ "server_name": "s", "tool_name": "peek" }));
    assert_eq!(schema["annotations"], annotations);
    assert_has(&up.user.run(&["search", "peek"]).stdout, "[read-only]");
}

#[test]
fn the_gateway_judges_types_and_the_server_judges_the_rest() {
    let properties =
        json!({ "size": { "type": "string", "enum": ["small", "large"] }, "n": { "type": "integer", "default": 1 } });
    let tools =
        json!([{ "name": "t", "inputSchema": { "type": "object", "properties": properties, "required": ["size"] } }]);
    let objection = json!({ "content": [{ "type": "text", "text": "bad size" }], "isError": true }).to_string();
    let up = Up::of(json!({
        "s": scripted(json!({ "tools": tools })),
        "strict": scripted(json!({ "tools": tools, "reply": objection })),
    }));

    assert_has(&up.post("s/t", &[], r#"{ "size": "huge" }"#).body, r#""arguments":{"size":"huge"},"#);
    assert_eq!(up.post("s/t", &[], r#"{ "other": 1, "size": "huge" }"#).second_word(), "422");
    assert_eq!(up.user.call("s", "t", json!({ "other": 1, "size": "small" }))["error"], "unknown_arguments");
    let invalid = up.user.call("s", "t", json!({ "n": "x" }));
    assert_eq!((&invalid["status_code"], &invalid["body"]["detail"][1]["loc"]), (&json!(422), &json!(["body", "n"])));
    assert_has(&invalid["message"], "size: Field required; n: Input should be a valid integer");
    for body in ["{", "[]", r#"{"size":"\ud800"}"#] {
        assert_eq!(up.post("s/t", &[], body).second_word(), "422", "{body}");
    }
    let refused = up.user.call("strict", "t", json!({ "size": "huge" }));
    assert_has(refused["hint"].as_str().unwrap(), r#"size must be one of "small", "large""#);
}
