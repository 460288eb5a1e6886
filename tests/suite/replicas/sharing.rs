//! What one replica begins, the other finishes.

use std::thread;

use serde_json::{Value, json};

use super::{administrator, two_replicas};
use crate::{
    remote::provider::{Provider, State, redirect_for},
    support::{assert_has, eventually, mock::request, postgres::Postgres, up::Up},
    team::{
        add_key, page, parsed,
        personal::{per_user, set_secret},
        send,
    },
};

/// Sends the same call several times to each replica, all at once. Gives the status and body of each reply.
fn at_once(replicas: &[Up; 2], key: &str, line: &str, arguments: &Value) -> Vec<(String, String)> {
    thread::scope(|scope| {
        let calls = Vec::from_iter(
            replicas.iter().cycle().take(8).map(|up| scope.spawn(|| send(up, key, line, arguments.clone()))),
        );
        calls
            .into_iter()
            .map(|call| call.join().unwrap())
            .map(|reply| (reply.second_word().into(), reply.body))
            .collect()
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_allowed_call_runs_once_and_a_result_is_read_on_either() {
    let postgres = Postgres::start();
    let mut entry = per_user();
    entry["askTools"] = json!(["mirror"]);
    let admin = administrator(&postgres, json!({ "mcpServers": { "s": entry } }));
    let key = add_key(&admin, "a", &[]);
    set_secret(&admin, &["--user", "a"], "a's value");
    let replicas = two_replicas(&admin, &[]);
    let [one, other] = &replicas;
    assert_eq!(one.authorization(), other.authorization());

    assert_eq!(send(one, &key, "POST /s/mirror", json!({ "n": 1 })).second_word(), "428");
    let pending = page(other, &key, json!({ "ask": "pending" }));
    assert_eq!(other.user.run(&["allow", pending["calls"][0]["id"].as_str().unwrap()]).code, 0);
    let replies = at_once(&replicas, &key, "POST /s/mirror", &json!({ "n": 1 }));
    assert_eq!(replies.iter().filter(|(status, _)| status == "200").count(), 1, "{replies:?}");

    let call = json!({ "server_name": "s", "tool_name": "try", "arguments_json": r#"{"code": "'x' * 99999"}"# });
    let id = parsed(&send(one, &key, "POST /@tools/search/mcpo_call_tool", call))["result_id"].take();
    let read = |key: &str| send(other, key, "POST /@tools/search/mcpo_read_result", json!({ "result_id": id })).body;
    assert_has(&read(&key), "xxxxxxxx");
    assert!(!read(&add_key(&admin, "b", &[])).contains("xxxxxxxx"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sign_in_ends_on_the_other_replica_and_its_refresh_token_is_spent_once() {
    let postgres = Postgres::start();
    let provider = Provider::start(State::default());
    let mut entry = provider.entry(json!({}));
    entry["per"] = "user".into();
    let config = json!({ "gateway": { "publicUrl": "http://127.0.0.1:9" }, "mcpServers": { "s": entry } });
    let admin = administrator(&postgres, config);
    let key = add_key(&admin, "a", &[]);
    let replicas = two_replicas(&admin, &[]);
    let [one, other] = &replicas;
    assert_ne!(send(one, &key, "POST /s/whoami", json!({})).second_word(), "200");

    let begun = send(one, &key, "POST /@page/api", json!({ "ask": "sign_in", "server": "s" }));
    let cookie = begun.head.lines().find_map(|line| line.strip_prefix("set-cookie: ")?.split(';').next()).unwrap();
    let (_, redirect) = redirect_for(parsed(&begun)["address"].as_str().unwrap(), "ada");
    let line = redirect.replace("http://localhost/", "GET /@page/callback");
    assert_has(&request(&other.url, &line, &[], "").body, "This browser did not begin");
    let stranger = add_key(&admin, "b", &[]);
    assert_eq!(page(other, &stranger, json!({ "ask": "paste", "redirect": redirect }))["ok"], false);
    assert_eq!(request(&other.url, &line, &[&format!("Cookie: a=b; {cookie}")], "").second_word(), "200");
    for up in &replicas {
        eventually("the sign-in holds", || send(up, &key, "POST /s/whoami", json!({})).body == r#""ada""#);
    }

    for round in 1..=3 {
        provider.state().access_tokens.clear();
        let replies = at_once(&replicas, &key, "POST /s/whoami", &json!({}));
        assert!(replies.iter().all(|(_, body)| body == r#""ada""#), "{replies:?}");
        assert_eq!(provider.grants().iter().filter(|grant| *grant == "refresh_token").count(), round);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn people_are_refused_while_the_database_stays_away_and_the_owner_is_not() {
    let mut postgres = Postgres::start();
    let admin = administrator(&postgres, json!({ "mcpServers": { "s": per_user() } }));
    let key = add_key(&admin, "a", &[]);
    set_secret(&admin, &["--user", "a"], "a's value");
    set_secret(&admin, &[], "the owner's value");
    let up = Up::start(&admin);
    let statuses = || {
        let open = ["GET /health", "GET /ready"].map(|line| request(&up.url, line, &[], ""));
        let calls = [up.post("s/mirror", &[], "{}"), send(&up, &key, "POST /s/mirror", json!({}))];
        Vec::from_iter(open.iter().chain(&calls).map(|reply| reply.second_word().to_owned()))
    };
    assert_eq!(statuses(), ["200"; 4]);
    postgres.stop();
    assert_eq!(statuses(), ["200"; 4]);
    eventually("people are refused", || statuses() == ["200", "503", "200", "503"]);
    postgres.resume(&[]);
    eventually("all recovers", || statuses() == ["200"; 4]);
}
