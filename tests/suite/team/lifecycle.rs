//! Keys that are rotated, expire and are removed, and what becomes of their holders' data.

use serde_json::{Value, json};

use super::{add_key, evaluate, gateway, page, parsed, send, server, status};
use crate::support::{assert_has, eventually, up::Up};

fn with_personal_secret() -> Up {
    let mut entry = server();
    entry["per"] = "user".into();
    entry["env"] = json!({ "TOKEN": "${secret:TOKEN}" });
    gateway(json!({ "mcpServers": { "s": entry } }))
}

fn set_secret(up: &Up, key: &str) {
    assert_eq!(page(up, key, json!({ "ask": "set_secret", "name": "TOKEN", "value": "four" })), json!({}));
}

#[test]
fn a_rotated_key_has_the_same_limits_and_data_and_the_old_one_is_dead() {
    let up = with_personal_secret();
    let old = add_key(&up.user, "holder", &["--deny-tools", "s/mirror"]);
    set_secret(&up, &old);
    assert_has(&up.user.granted().run(&["key", "add", "holder"]).stderr, "key rotate");
    let rotated: Value =
        serde_json::from_str(&up.user.granted().run(&["key", "rotate", "holder", "--json"]).stdout).unwrap();
    let new = rotated["key"].as_str().unwrap();
    assert_eq!([status(&up, &old, "POST /s/read"), status(&up, new, "POST /s/mirror")], ["403", "404"]);
    assert_eq!(status(&up, &old, "POST /@mcp/s"), "401");
    assert_eq!(evaluate(&up, new, "os.environ['TOKEN']"), "four");
}

#[test]
fn the_next_holder_of_a_name_gets_nothing_of_the_last() {
    let up = with_personal_secret();
    let old = add_key(&up.user, "holder", &[]);
    set_secret(&up, &old);
    let big = json!({ "server_name": "s", "tool_name": "try", "arguments_json": r#"{"code": "'x' * 100000"}"# });
    let stored = parsed(&send(&up, &old, "POST /@tools/search/mcpo_call_tool", big));
    let read = |key: &str| {
        parsed(&send(&up, key, "POST /@tools/search/mcpo_read_result", json!({ "result_id": stored["result_id"] })))
    };
    assert!(read(&old)["error"].is_null(), "{stored}");

    up.user.granted().run(&["key", "remove", "holder"]);
    let new = add_key(&up.user, "holder", &[]);
    assert_eq!(page(&up, &new, json!({ "ask": "activity" }))["calls"], json!([]));
    assert_eq!(page(&up, &new, json!({ "ask": "secrets" }))["secrets"][0]["is_set"], false);
    assert!(read(&new)["error"].is_string());
    assert_eq!(up.user.run(&["secret", "list"]).stdout, "");
    assert_has(&send(&up, &new, "POST /s/read", json!({})).body, "needs holder's own secret");
    set_secret(&up, &new);
    assert_eq!(up.user.run(&["secret", "list"]).stdout, "TOKEN (of user holder)\n");
    assert_has(&up.user.run(&["history", "--user", "holder"]).stdout, "s try");
    assert_eq!(up.user.run(&["history", "--user", "owner"]).stdout, "");
}

#[test]
fn a_key_ends_when_it_expires_and_one_for_metrics_sees_the_refusals_and_nothing_else() {
    let up = gateway(json!({ "mcpServers": { "s": server() } }));
    let lasting = add_key(&up.user, "lasting", &["--expires", "90d"]);
    let brief = add_key(&up.user, "brief", &["--expires", "1s"]);
    eventually("the key has expired", || status(&up, &brief, "GET /openapi.json") == "403");
    assert_eq!([status(&up, &lasting, "POST /s/read"), status(&up, &lasting, "GET /metrics")], ["200", "403"]);
    assert_has(&up.stderr(), "Refused a key");

    let scraper = add_key(&up.user, "scraper", &["--metrics"]);
    assert_has(&send(&up, &scraper, "GET /metrics", json!({})).body, "mcpo_tools_refused_keys_total 1");
    let refused = ["POST /s/read", "GET /openapi.json", "POST /@page/api"].map(|line| status(&up, &scraper, line));
    assert_eq!(refused, ["403", "403", "401"]);
}
