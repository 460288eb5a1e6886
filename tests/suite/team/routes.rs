//! Every route, and every question of the page's, with every kind of key.

use std::{collections::BTreeSet, fs};

use serde_json::json;

use super::{add_key, send, server};
use crate::support::{ROOT, User, mock::request, up::Up};

/// Each route's pattern, a request for it, and the statuses for no key, a wrong one, a person's and the owner's.
const ROUTES: [(&str, &str, [u16; 4]); 23] = [
    ("/openapi.json", "GET /openapi.json", [401, 403, 200, 200]),
    ("/docs", "GET /docs", [401, 403, 200, 200]),
    ("/@client", "GET /@client", [401, 403, 400, 400]),
    ("/@answers/{id}", "POST /@answers/a", [401, 403, 400, 400]),
    ("/@mcp/{server}", "GET /@mcp/s", [401, 401, 405, 405]),
    ("/@instances", "GET /@instances", [401, 403, 200, 200]),
    ("/metrics", "GET /metrics", [401, 403, 403, 200]),
    ("/{server}/{*name}", "GET /s/openapi.json", [401, 403, 200, 200]),
    ("/{server}/{*name}", "POST /s/read", [401, 403, 200, 200]),
    ("HEALTH", "GET /health", [200; 4]),
    ("READY", "GET /ready", [200; 4]),
    ("/@page/api", "POST /@page/api", [401, 401, 400, 400]),
    ("/@page/enter", "POST /@page/enter", [401; 4]),
    ("/@page/leave", "POST /@page/leave", [200; 4]),
    ("/@page/{name}", "GET /@page/main.js", [200; 4]),
    ("/@tools/{set}/mcp", "GET /@tools/all/mcp", [401, 401, 405, 405]),
    ("/@tools/{set}/openapi.json", "GET /@tools/all/openapi.json", [401, 403, 200, 200]),
    ("/@tools/{set}/{tool}", "POST /@tools/all/s__read", [401, 403, 200, 200]),
    ("protected::METADATA", "GET /.well-known/oauth-protected-resource", [404; 4]),
    (r#"&format!("{}/{{*resource}}"#, "GET /.well-known/oauth-protected-resource/@mcp/s", [404; 4]),
    ("/@page/login", "POST /@page/login", [400; 4]),
    ("provider_login::REDIRECT_PATH", "GET /@page/signed-in", [303; 4]),
    ("sign_ins::REDIRECT_PATH", "GET /@page/callback", [400; 4]),
];

/// Each question of the page's, and the statuses for a person's key and the owner's.
const QUESTIONS: [(&str, [u16; 2]); 20] = [
    ("pulse", [200, 200]),
    ("servers", [200, 200]),
    ("server", [200, 200]),
    ("restart", [403, 200]),
    ("sign_in", [400, 400]),
    ("paste", [400, 400]),
    ("secrets", [200, 200]),
    ("set_secret", [403, 403]),
    ("remove_secret", [403, 403]),
    ("sign_out", [400, 400]),
    ("search", [200, 200]),
    ("schema", [200, 200]),
    ("call", [200, 200]),
    ("wait", [400, 400]),
    ("answer", [400, 400]),
    ("pending", [200, 200]),
    ("decide", [400, 403]),
    ("changes", [403, 200]),
    ("approve", [403, 403]),
    ("activity", [200, 200]),
];

fn source(file: &str) -> String {
    fs::read_to_string(format!("{ROOT}/host/gateway/src/{file}")).unwrap()
}

fn gateway() -> (Up, String, String) {
    let user = User::new().granted();
    user.write_servers(json!({ "s": server() }));
    let up = Up::start(&user);
    let person = add_key(&user, "a", &[]);
    let owner = user.run(&["key"]).stdout.trim().to_owned();
    (up, person, owner)
}

#[test]
fn each_route_answers_each_kind_of_key_as_the_table_says() {
    let routers = source("routes/mod.rs") + &source("page/router.rs");
    let declared = routers.split(".route(").skip(1).map(|rest| rest.split(',').next().unwrap().trim_matches('"'));
    assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from_iter(ROUTES.map(|(pattern, ..)| pattern)));

    let (up, person, owner) = gateway();
    for (_, line, expected) in ROUTES {
        let [wrong, person, owner] = ["wrong", &person, &owner].map(|key| send(&up, key, line, json!({})));
        let replies = [request(&up.url, line, &[], "{}"), wrong, person, owner];
        assert_eq!(replies.map(|reply| reply.second_word().parse::<u16>().unwrap()), expected, "{line}");
    }
    for header in ["Mcpo-Project: /tmp", "x-mcpo-tools-control: a"] {
        let reply = request(&up.url, "POST /s/read", &[&format!("Authorization: Bearer {person}"), header], "{}");
        assert_eq!(reply.second_word(), "403");
    }
}

#[test]
fn each_question_of_the_page_is_answered_as_the_table_says() {
    let api = source("page/api.rs");
    let declared =
        api.split("ApiRequest::").skip(1).map(|rest| rest.split([' ', '{', '(']).next().unwrap().to_lowercase());
    assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from_iter(QUESTIONS.map(|(name, _)| name.replace('_', ""))));

    let (up, person, owner) = gateway();
    for (name, expected) in QUESTIONS {
        let question = json!({
            "ask": name, "server": "s", "tool": "read", "arguments": "{}", "query": "", "limit": 1, "redirect": "", "name": "A",
            "value": "a", "state": "", "action": "accept", "id": "a", "allowed": true, "digest": "",
        });
        let statuses = [&person, &owner].map(|key| send(&up, key, "POST /@page/api", question.clone()));
        assert_eq!(statuses.map(|reply| reply.second_word().parse::<u16>().unwrap()), expected, "{name}");
    }
    let log = |key| super::page(&up, key, json!({ "ask": "server", "server": "s" }))["log"] != "";
    assert!(log(&owner) && !log(&person));
}
