//! The config's `projects`.

use std::{fs, io::Write};

use serde_json::{Value, json};

use super::{eval, server, within};
use crate::support::{User, assert_has, each, mcpo::scripted, mock::Mock, up::Up};

fn named(name: &str) -> Value {
    server(json!({ "env": { "WHO": name } }))
}

fn configure(user: &User, servers: Value, a: Value, b: Value) {
    user.write_config(json!({ "mcpServers": servers, "projects": { user.folder("a"): a, user.folder("b"): b } }));
}

#[test]
fn a_projects_own_server_wins_in_its_folder_and_below_it() {
    let user = User::new();
    let own = |name| json!({ "mcpServers": { "fx": named(name), format!("only-{name}"): named(name) } });
    configure(&user, json!({ "fx": named("global") }), own("a"), own("b"));
    let _up = Up::start(&user);
    std::os::unix::fs::symlink(user.path("b"), user.path("link")).unwrap();
    for (folder, expected) in [("a", "a"), ("a/src", "a"), ("link", "b"), ("ab", "global")] {
        let there = user.with("MCPO_PROJECT", user.path(folder).display());
        user.folder(folder);
        assert_eq!(eval(&there, "os.environ['WHO']"), expected);
    }
    let a = within(&user, "a");
    assert_eq!(each(&a.invoke("mcpo_list_servers", json!({}))["servers"], "name"), ["fx", "only-a"]);
    assert_eq!(a.call("only-b", "mirror", json!({}))["error"], "server_not_found");
}

#[test]
fn a_projects_rules_bind_every_caller_there_and_no_other() {
    let user = User::new();
    let rules = json!({ "rules": { "fx": { "disabledTools": ["say"], "askTools": ["mir*"] } } });
    configure(&user, json!({ "fx": named("") }), rules, json!({ "disabledServers": ["fx"] }));
    let up = Up::start(&user);
    let status = |project, tool| {
        let header = format!("Mcpo-Project: {}", user.folder(project));
        up.post(&format!("fx/{tool}"), &[&header], r#"{"result":"{\"content\":[]}"}"#).second_word().to_owned()
    };
    assert_eq!([status("a", "say"), status("a", "mirror"), status("b", "mirror")], ["404", "428", "404"]);
    assert_eq!([status("c", "say"), status("c", "mirror")], ["200", "200"]);

    let a = within(&user, "a");
    assert_eq!(a.call("fx", "mirror", json!({}))["error"], "approval_required");
    assert_eq!(a.call("fx", "say", json!({}))["error"], "tool_not_allowed");
    assert!(!a.run(&["tools", "fx"]).stdout.contains("say("));
}

#[test]
fn a_gateway_that_cannot_enforce_a_rule_is_not_called() {
    let mcpo = Mock::always(200, "{}");
    let user = User::new().with("MCPO_BASE_URL", &mcpo.url);
    let servers =
        json!({ "asks": { "command": "x", "askTools": ["t"] }, "each": { "command": "x", "per": "project" } });
    configure(&user, servers, json!({ "mcpServers": { "own": { "command": "x" } } }), json!({}));
    for (server, error) in [("asks", "approval_required"), ("each", "no_project"), ("own", "no_project")] {
        assert_eq!(within(&user, "a").call(server, "t", json!({}))["error"], error);
    }
    assert!(mcpo.requests().iter().all(|request| request.head.starts_with("GET")));
}

#[test]
fn a_secret_of_one_project_never_reaches_another() {
    let user = User::new();
    let mut own = json!({ "mcpServers": { "fx": named("${secret:PASSWORD}") } });
    own["mcpServers"]["fx"]["showSecrets"] = true.into();
    configure(&user, json!({}), own.clone(), own);
    let a = within(&user, "a");
    let b = within(&user, "b");
    let mut setting = a.command(&["secret", "set", "PASSWORD"]).spawn().unwrap();
    setting.stdin.take().unwrap().write_all(b"only-for-a").unwrap();
    assert!(setting.wait().unwrap().success());

    let _up = Up::start(&user);
    assert_eq!(eval(&a, "os.environ['WHO']"), "only-for-a");
    assert_has(&b.call("fx", "mirror", json!({}))["message"], "PASSWORD");
}

#[test]
fn pins_saved_tools_and_logs_are_each_projects_own() {
    let user = User::new().with("MCPO_PIN_TOOLS", "block");
    let own = |tool| json!({ "mcpServers": { "fx": scripted(json!({ "tools": [{ "name": tool }] })) } });
    configure(&user, json!({}), own("of_a"), own("of_b"));
    let up = Up::start(&user);
    for (project, tool) in [("a", "of_a"), ("b", "of_b")] {
        let there = within(&user, project);
        assert_eq!(there.call("fx", tool, json!({}))["status_code"], 200);
        assert_eq!(there.run(&["logs", "fx"]).stdout.matches("ready").count(), 1);
    }
    drop(up);
    let _up = Up::start(&user);
    assert_eq!(
        each(&within(&user, "b").invoke("mcpo_search_tools", json!({ "query": "" }))["results"], "tool"),
        ["of_b"]
    );
    assert_eq!(fs::read_dir(user.path("home/tools")).unwrap().count(), 2);
}
