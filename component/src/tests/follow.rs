//! What an edit reports once the gateway has been watched.

use serde_json::{Value, json};

use super::fake::{Answer, Fake, assert_has, assert_lacks, entry, not_found, not_ready, reply, spec};
use crate::{
    edits,
    internal::{Commit, Kind, Written},
    platform::Platform,
};

const WRITTEN: Written =
    Written { bind_mount: false, backup_failure: None, backup_warning: None, interrupted: Vec::new() };

/// Surveys and follows an edit, as the host does. Returns the report and what is still connecting.
fn follow(fake: &Fake, report: Value, commit: Commit, wait: f64) -> (Value, Vec<String>) {
    let before = edits::take_survey(&fake.context(), &report.to_string());
    let followed = edits::follow(&fake.context(), report.to_string(), before, &commit, wait);
    (serde_json::from_str(&followed.report).unwrap(), followed.connecting)
}

fn add(fake: &Fake, name: &str) -> Value {
    follow(fake, fake.upsert(name, entry()), Commit::Written(WRITTEN), 30.0).0
}

/// Plain mcpo with `boot` running. It mounts any other server after a second, and answers with `end`
/// after three.
fn plain(servers: Value, end: fn(&str) -> Answer) -> Fake {
    Fake::default().servers(servers).kind(Kind::Plain).gateway(move |line, now| {
        let name = line.split('/').nth(1).unwrap();
        if name == "boot" {
            spec()
        } else if now < 1.0 || name == "openapi.json" {
            not_found()
        } else if now < 3.0 {
            assert!(line.ends_with("/docs"), "this would leave {name} with no tools");
            reply(200, format!("<title>{name} - Swagger UI</title>"))
        } else {
            end(name)
        }
    })
}

#[track_caller]
fn assert_reports(report: &Value, state: &str, restart_required: bool) {
    assert!(report["state"] == state && report["restart_required"] == restart_required, "{report}");
}

#[test]
fn a_new_server_is_awaited_without_a_request_for_its_spec() {
    let added = add(&plain(json!({}), |_| spec()), "new");
    assert_reports(&added, "ready", false);
    assert_eq!(added["tool_count"], 1);
}

#[test]
fn a_server_that_vanishes_has_failed_and_blocks_later_adds() {
    assert_reports(&add(&plain(json!({}), |_| not_found()), "bad"), "failed", false);
    let blocked = add(&plain(json!({ "bad": entry() }), |_| not_found()), "good");
    assert_has(&blocked["warnings"][0], "mcpo has not mounted \"bad\"");
}

#[test]
fn what_answers_under_a_used_name_is_not_taken_for_the_new_entry() {
    let updated = add(&plain(json!({ "boot": { "command": "old" } }), |_| spec()), "boot");
    assert_reports(&updated, "unknown", true);
    assert_has(&updated["hint"], "does not apply an update");
    let again = add(&plain(json!({}), |_| spec()), "boot");
    assert_reports(&again, "unknown", true);
    assert_has(&again["hint"], "earlier server of this name");
}

#[test]
fn a_gateway_that_does_not_reload_needs_a_restart_only_once_it_has_had_time() {
    let deaf = || Fake::default().servers(json!({})).kind(Kind::Plain).gateway(|_, _| not_found());
    assert_reports(&add(&deaf(), "new"), "not_mounted", true);
    let fake = deaf();
    let (hasty, connecting) = follow(&fake, fake.upsert("new", entry()), Commit::Written(WRITTEN), 0.0);
    assert_reports(&hasty, "not_mounted", false);
    assert_eq!(connecting, ["new"]);
}

#[test]
fn a_removal_needs_a_restart_only_if_the_server_was_mounted() {
    for (name, restart_required) in [("boot", true), ("never", false)] {
        let fake = plain(json!({ name: entry() }), |_| not_found());
        let (removed, _) = follow(&fake, fake.remove_server(name), Commit::Written(WRITTEN), 30.0);
        assert_eq!(removed["restart_required"], restart_required);
    }
}

#[test]
fn an_edit_waits_its_turn_and_names_whom_it_could_not_wait_for() {
    let waiting = |wait| {
        let fake = plain(json!({ "slow": entry() }), |_| spec())
            .call_context(|call_context| call_context.connecting = vec!["slow".into()]);
        edits::await_turn(&fake.context(), wait)
    };
    assert_eq!(waiting(2.0), ["slow"]);
    assert!(waiting(30.0).is_empty());
}

#[test]
fn what_the_write_cost_is_reported_even_with_no_gateway() {
    let fake = Fake::default().servers(json!({})).kind(Kind::Plain);
    let written = Written {
        bind_mount: true,
        backup_failure: Some("denied".into()),
        interrupted: vec!["slow".into()],
        ..WRITTEN
    };
    let (report, _) = follow(&fake, fake.upsert("new", entry()), Commit::Written(written), 30.0);
    assert!(report["restart_required"] == true && report.get("state").is_none());
    for (index, part) in ["No backup was kept: denied.", "will not reload", "slow was still"].iter().enumerate() {
        assert_has(&report["warnings"][index], part);
    }
}

#[test]
fn a_dry_run_says_so_and_asks_nothing() {
    let fake = Fake::default().servers(json!({})).kind(Kind::Managed).gateway(|_, _| spec());
    let (report, _) = follow(&fake, fake.import(json!({ "a": entry() })), Commit::DryRun, 30.0);
    assert!(report["dry_run"] == true && report["hint"] == "Nothing was written.");
    assert!(fake.requests.borrow().is_empty());
}

#[test]
fn a_managed_gateway_gives_each_written_servers_state() {
    let fake = Fake::default().servers(json!({})).kind(Kind::Managed).gateway(|line, now| match line {
        _ if now < 5.0 => not_ready("starting"),
        "GET /good/openapi.json" => spec(),
        _ => not_ready("failed"),
    });
    let imported = fake.import(json!({ "good": entry(), "bad": entry() }));
    let (report, connecting) = follow(&fake, imported, Commit::Written(WRITTEN), 30.0);
    assert_eq!(report["states"], json!({ "good": "ready", "bad": "failed" }));
    assert!(connecting.is_empty() && fake.now().as_secs() == 5);
    assert_eq!(follow(&fake, fake.upsert("bad", entry()), Commit::Unchanged, 30.0).0["stderr_tail"], "oops");
}

#[test]
fn a_gateway_with_another_config_path_is_followed_with_a_warning_and_no_restart() {
    for (answer, state) in [(spec as fn() -> Answer, "ready"), (not_found, "not_mounted")] {
        let kind = Kind::OtherConfig("/theirs.json".into());
        let fake = Fake::default().servers(json!({ "s": {} })).kind(kind).gateway(move |_, _| answer());
        let updated = add(&fake, "s");
        assert_reports(&updated, state, false);
        assert_has(&updated["warnings"][0], "/theirs.json");
        assert_lacks(&json!([updated["hint"], updated["warnings"]]), "restart");
    }
}
