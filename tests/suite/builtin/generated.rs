//! Resources and prompts, as tools of their server.

use std::fs;

use serde_json::json;

use crate::support::{assert_has, mcpo::fixture, up::Up};

#[test]
fn a_server_that_has_resources_and_prompts_gets_four_read_only_tools() {
    let up = Up::of(json!({ "fx": fixture(&["--extras"]), "bare": fixture(&[]) }));
    let user = &up.user;
    let listed = user.call("fx", "resources/list", json!({}))["body"].take();
    assert_eq!(
        [&listed["resources"][0]["uri"], &listed["resourceTemplates"][0]["uriTemplate"]],
        ["notes://first", "blobs://{size}"]
    );
    assert_eq!(
        user.call("fx", "resources/read", json!({ "uri": "notes://first" }))["body"]["resource"]["text"],
        "buy milk"
    );
    assert_has(&user.call("fx", "resources/read", json!({ "uri": "notes://none" }))["message"], "notes://none");
    assert_eq!(user.call("fx", "resources/read", json!({}))["status_code"], 422);
    assert_eq!(user.run(&["call", "fx", "resources/read", "uri=blobs://3", "-o", "blob"]).code, 0);
    assert_eq!(fs::read(user.path("blob")).unwrap(), [0xff; 3]);

    assert_eq!(user.call("fx", "prompts/list", json!({}))["body"]["prompts"][0]["name"], "greet");
    let prompt = user.call("fx", "prompts/get", json!({ "name": "greet", "arguments": { "name": "you" } }));
    assert_eq!(prompt["body"]["messages"][0]["content"]["text"], "Hello, you");

    let hit = user.invoke("mcpo_search_tools", json!({ "query": "prompts/get" }))["results"][0].take();
    assert_eq!((&hit["server"], &hit["annotations"]), (&json!("fx"), &json!({ "readOnlyHint": true })));
    assert_eq!(["bare", "fx"].map(|server| user.get_server(server, 60)["tool_count"].take()), [11, 16]);
}
