//! `why SERVER TOOL`.

use serde_json::{Value, json};

use super::fixture::user_with;
use crate::{
    support::{User, assert_has, up::Up},
    team::add_key,
};

fn user() -> User {
    let user = user_with(json!({ "fx": { "disabledTools": ["delete_*"], "askTools": ["put_*", "delete_*"] } }));
    let shop = json!({ "rules": { "fx": { "disabledTools": ["get_*"] } } });
    user.write_config(json!({ "mcpServers": user.servers(), "projects": { user.folder("shop"): shop } }));
    add_key(&user, "ann", &["--deny-tools", "fx/list_*"]);
    user
}

/// `words` start with the tool. `rule` is what the reason must hold, and `file` is the name of the rule's file.
#[track_caller]
fn assert_why(user: &User, words: &[&str], decision: &str, rule: &[&str], file: Option<&str>) {
    let command = [&["why", "fx"], words].concat();
    let printed = user.run(&command);
    assert_eq!(printed.code, 0, "{printed:?}");
    assert_eq!(printed.stdout.lines().next(), Some(&*format!("fx/{}: {decision}", words[0])));
    rule.iter().copied().chain(file).for_each(|part| assert_has(&printed.stdout, part));

    let answer: Value = serde_json::from_str(&user.run(&[&command[..], &["--json"]].concat()).stdout).unwrap();
    assert_eq!(answer["decision"], decision);
    rule.iter().for_each(|part| assert_has(&answer["reason"], part));
    assert_eq!(answer["file"].as_str().and_then(|path| path.rsplit('/').next()), file, "{answer}");
}

fn assert_stored_rules(user: &User) {
    let config = Some("config.json");
    assert_why(user, &["delete_note"], "hidden", &["disabledTools", "delete_*"], config);
    assert_why(user, &["put_note"], "ask", &["askTools", "put_*"], config);
    assert_why(user, &["list_notes"], "allowed", &[], None);
    assert_why(user, &["list_notes", "--user", "ann"], "hidden", &["fx/list_*"], Some("keys.json"));
    assert_why(user, &["get_note", "--user", "ann"], "allowed", &[], None);
    let in_shop = user.with("MCPO_PROJECT", user.folder("shop"));
    assert_why(&in_shop, &["get_note"], "hidden", &["disabledTools", "get_*"], config);
}

#[test]
fn why_names_the_rule_and_its_file_with_no_gateway() {
    assert_stored_rules(&user());
}

#[test]
fn why_also_knows_the_flags_and_the_tools_of_a_running_gateway() {
    let up = Up::with_flags(&user(), &["--deny-tools", "*/shi*"]);
    up.user.get_server("fx", 60);
    assert_stored_rules(&up.user);
    assert_why(&up.user, &["shift"], "hidden", &["*/shi*"], None);
    assert_why(&up.user, &["resources/read"], "hidden", &[], Some("config.json"));
}

#[test]
fn why_refuses_a_user_who_does_not_exist() {
    let ran = user().run(&["why", "fx", "get_note", "--user", "nobody"]);
    assert!(ran.code != 0 && ran.stderr.contains("nobody"), "{ran:?}");
}
