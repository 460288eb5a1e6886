//! Who calls are made as, where credentials go, and what real providers need.

use std::{fs, thread};

use serde_json::{Value, json};

use super::provider::{Provider, State, login, redirect_for};
use crate::{
    support::{User, assert_has, client::Client, each, mcpo::free_port, questioning, up::Up, with_mounts},
    team::{add_key, page, parsed, personal, send},
};

fn confidential() -> Value {
    json!({ "client_id": "mine", "client_secret": "the-secret", "callback_port": free_port() })
}

fn offering_client_credentials() -> State {
    State {
        metadata: json!({ "grant_types_supported": ["authorization_code", "client_credentials"] }),
        ..State::default()
    }
}

/// The subject of a call, or else the server's state.
fn whoami(up: &Up) -> Value {
    let mut result = up.user.call("s", "whoami", json!({}));
    if result["status_code"] == 200 { result["body"].take() } else { up.user.get_server("s", 0)["state"].take() }
}

#[test]
fn a_person_never_silently_becomes_the_application() {
    let provider = Provider::start(offering_client_credentials());
    let up = Up::of(json!({ "s": provider.entry(confidential()) }));
    assert_eq!(whoami(&up), "application");
    login(&up.user);
    assert_eq!(whoami(&up), "person");
    provider.state().refresh_tokens.clear();
    provider.state().access_tokens.clear();
    assert_eq!(whoami(&up), "needs_login");
    login(&up.user);
    up.user.run(&["logout", "s"]);
    assert!(provider.state().refresh_tokens.is_empty());
    assert_eq!(whoami(&up), "needs_login");
    up.user.run(&["login", "s", "--application"]);
    assert_eq!(whoami(&up), "application");
}

#[test]
fn client_credentials_are_not_tried_where_no_grants_are_listed() {
    let provider = Provider::start(State::default());
    assert_eq!(whoami(&Up::of(json!({ "s": provider.entry(confidential()) }))), "needs_login");
    assert_eq!(provider.grants(), [""; 0]);
}

#[test]
fn a_secret_stays_with_its_issuer() {
    let provider = Provider::start(offering_client_credentials());
    let up = Up::of(json!({ "s": provider.entry(confidential()) }));
    assert_eq!(whoami(&up), "application");
    provider.state().tenant = "/other";
    provider.state().access_tokens.clear();
    assert_eq!(whoami(&up), "needs_login");
    up.user.run(&["logout", "s"]);
    assert_has(&login(&up.user).1.stderr, "set oauth.issuer");
    assert_has(&up.user.run(&["doctor", "s"]).stdout, "failed   issuer");
    assert_eq!(provider.grants().len(), 1);
}

#[test]
fn a_rotated_token_survives_a_full_disk() {
    let provider = Provider::start(State::default());
    let user = User::new();
    user.write_servers(json!({ "s": provider.entry(json!({ "callback_port": free_port() })) }));
    login(&user);
    let script = r#"
        mv home/tokens kept; mkdir home/tokens; mount -t tmpfs -o size=64k none home/tokens; cp kept/* home/tokens
        cat /dev/zero > home/tokens/filler || true
        for round in 1 2; do
            for file in home/tokens/*.json; do sed 's/"expires_in":3600/"expires_in":   0/' $file > edited; cat edited 1<> $file; done
            "$0" up --port 0 --detach >&2; "$0" call s whoami; "$0" down >&2
        done"#;
    let ran = with_mounts(&user, script);
    assert_eq!(ran.stdout, "\"person\"\n".repeat(2), "{ran:?}");
    assert_eq!(provider.grants(), ["authorization_code", "refresh_token", "refresh_token"]);
}

#[test]
fn entra_id_gets_its_scope_and_no_resource() {
    let provider = Provider::start(State {
        tenant: "/common/v2.0",
        metadata: json!({ "issuer": "ORIGIN/{tenantid}/v2.0", "scopes_supported": ["openid", "offline_access"] }),
        refusal: Some(|form| {
            let lacks_scope = form["grant_type"] == "refresh_token" && !form.contains_key("scope");
            (form.contains_key("resource") || lacks_scope).then_some((400, "invalid_target"))
        }),
        ..State::default()
    });
    let mut oauth = json!({ "client_id": "mine", "scope": "api://a/use", "callback_port": free_port() });
    let up = Up::of(json!({ "s": provider.entry(oauth.clone()) }));
    assert_has(&up.user.run(&["doctor", "s"]).stdout, "oauth.issuer");
    oauth["issuer"] = format!("{}/{{tenantid}}/v2.0", provider.mock.url).into();
    up.user.write_servers(json!({ "s": provider.entry(oauth.clone()) }));
    assert_has(&login(&up.user).1.stderr, "set resource");
    oauth["resource"] = false.into();
    up.user.write_servers(json!({ "s": provider.entry(oauth) }));
    let (asked, _) = login(&up.user);
    assert_eq!((&*asked["scope"], asked.get("resource")), ("api://a/use offline_access", None));
    provider.state().access_tokens.clear();
    assert_eq!(whoami(&up), "person");
    assert_eq!(up.user.run(&["doctor", "s"]).code, 0);
}

#[test]
fn further_parameters_are_sent_and_a_missing_refresh_token_is_explained() {
    let provider = Provider::start(State { gives_no_refresh_token: true, ..State::default() });
    let user = User::new();
    let document = "https://client.example/metadata.json";
    let parameters = json!({ "access_type": "offline", "state": "chosen" });
    let oauth = json!({ "client_id": document, "authorize_params": parameters, "resource": "urn:a", "callback_port": free_port() });
    user.write_servers(json!({ "s": provider.entry(oauth) }));
    let (asked, ran) = login(&user);
    assert_eq!(["access_type", "resource", "client_id"].map(|name| &*asked[name]), ["offline", "urn:a", document]);
    assert_ne!(asked["state"], "chosen");
    assert_has(&ran.stderr, "gave no refresh token");
}

#[test]
fn a_refusal_with_the_status_200_needs_a_login_and_an_outage_does_not() {
    let provider = Provider::start(State::default());
    let up = Up::of(json!({ "s": provider.entry(json!({})) }));
    login(&up.user);
    provider.state().access_tokens.clear();
    provider.state().refusal = Some(|_| Some((503, "temporarily_unavailable")));
    assert_ne!(whoami(&up), "needs_login");
    provider.state().refusal = Some(|_| Some((200, "bad_refresh_token")));
    up.user.run(&["restart", "s"]);
    assert_eq!(whoami(&up), "needs_login");
}

#[test]
fn a_server_whose_name_has_a_private_address_can_be_signed_in_to() {
    let provider = Provider::start(State::default());
    let user = User::new();
    let mut entry = provider.entry(confidential());
    *provider.state() = offering_client_credentials();
    entry["url"] = entry["url"].as_str().unwrap().replace("127.0.0.1", "wiki.example").into();
    user.write_servers(json!({ "s": entry }));
    user.save("hosts", "127.0.0.1 localhost wiki.example\n");
    let ran = with_mounts(
        &user.with("no_proxy", "wiki.example"),
        r#"mount --bind hosts /etc/hosts; "$0" up --port 0 --detach >&2; "$0" call s whoami || true; "$0" down >&2"#,
    );
    assert_eq!(ran.stdout, "\"application\"\n", "{ran:?}");
}

#[test]
fn tokens_of_the_released_format_are_refreshed() {
    let provider = Provider::start(State::default());
    let user = User::new();
    let stored = fs::read_dir(format!("{}/tests/fixtures/version-1-gateway/tokens", crate::support::ROOT)).unwrap();
    let file = stored.map(|file| file.unwrap().path()).find(|path| path.extension().unwrap() == "json").unwrap();
    let text = fs::read_to_string(&file).unwrap();
    let old: Value = serde_json::from_str(&text).unwrap();
    let name = format!("home/tokens/{}", file.file_name().unwrap().display());
    user.save(&name, &text.replace(old["url"].as_str().unwrap().trim_end_matches("/mcp"), &provider.mock.url));
    provider
        .state()
        .refresh_tokens
        .insert(old["credentials"]["token_response"]["refresh_token"].as_str().unwrap().into());
    user.write_servers(json!({ "s": provider.entry(json!({})) }));
    assert_eq!(whoami(&Up::start(&user)), "person");
}

/// The gateway asks before the call, and then the server asks. Both questions must be about this call.
fn answer_own_questions(up: &Up, key: &str, client: &mut Client, name: &str, tag: &str) {
    client.begin(1, "confirm", json!({ "tag": tag }));
    let approval = client.question();
    assert_has(&approval["params"]["message"], tag);
    assert_eq!(each(&page(up, key, json!({ "ask": "pending" }))["calls"], "user"), [name]);
    client.answer(&approval, "accept", json!({}));
    let question = client.question();
    assert_eq!(question["params"]["message"], format!("The server fx asks: {tag}"));
    client.answer(&question, "accept", json!({ "word": tag }));
    assert_eq!(client.result(1).1["body"]["content"]["word"], tag);
}

#[test]
#[ignore = "makes 10,000 calls"]
fn two_people_never_get_each_others_credentials_results_or_questions() {
    let provider = Provider::start(State::default());
    let owner = User::new();
    let mut hosted = provider.entry(json!({}));
    hosted["per"] = "user".into();
    let asking = questioning::server(
        &owner,
        json!({ "per": "user", "confine": false, "elicitation": true, "askTools": ["confirm"] }),
    );
    owner.write_servers(json!({ "s": personal::per_user(), "hosted": hosted, "fx": asking }));
    let up = Up::start(&owner);
    thread::scope(|scope| {
        for name in ["a", "b"] {
            let key = add_key(&up.user, name, &[]);
            let up = &up;
            let provider = &provider;
            page(up, &key, json!({ "ask": "set_secret", "name": "TOKEN", "value": name }));
            let address = page(up, &key, json!({ "ask": "sign_in", "server": "hosted" }))["address"].take();
            let (_, redirect) = redirect_for(address.as_str().unwrap(), name);
            page(up, &key, json!({ "ask": "paste", "server": "hosted", "redirect": redirect }));
            crate::support::eventually("they are signed in", || {
                send(up, &key, "POST /hosted/whoami", json!({})).second_word() == "200"
            });
            scope.spawn(move || {
                let as_person = User::of(&up.url).with("MCPO_API_KEY", &key);
                let mut client = questioning::person(&as_person, &["serve"]);
                for round in 0..2500 {
                    if round % 10 == 0 {
                        answer_own_questions(up, &key, &mut client, name, &format!("round {round} of {name}"));
                    }
                    if round % 500 == 0 {
                        provider.state().access_tokens.retain(|token| !token.starts_with(name));
                    }
                    assert_eq!(personal::token_of(up, &key)["gave"], name);
                    assert_eq!(parsed(&send(up, &key, "POST /hosted/whoami", json!({}))), name);
                }
            });
        }
    });
}
