//! The managed gateway when servers fail, hang and are killed, and when it is itself.

use std::{collections::BTreeMap, fs, thread, time::Duration};

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    User, assert_has, each, eventually,
    mcpo::fixture,
    mock::request,
    up::{Up, is_alive, signal},
};

#[test]
fn a_server_that_fails_or_hangs_says_why_and_affects_only_itself() {
    let user = User::new();
    user.write_servers(
        json!({ "hangs": { "command": "sh", "args": ["-c", "echo waiting >&2; sleep 600"] }, "fx": fixture(&[]) }),
    );
    let up = Up::start(&user);
    assert!(up.about("fx")["pid"].is_number());

    let script = "echo \"bad flag, token $TOKEN\" >&2; exit 2";
    let failed =
        up.user.upsert("bad", json!({ "command": "sh", "args": ["-c", script], "env": { "TOKEN": "hunter2" } }));
    assert!(failed["state"] == "failed" && failed["restart_required"] == false, "{failed}");
    assert_has(&failed["stderr_tail"], "bad flag, token ***");
    assert_has(&up.user.get_server("bad", 0)["stderr_tail"], "bad flag");
    assert_eq!(up.user.call("bad", "t", json!({}))["status_code"], 503);
    eventually("it backs off", || {
        up.stderr().contains("bad: failed: it did not start, or has no tools; next try in 1s")
    });
    assert_has(&up.user.upsert("bad", json!({ "command": "/no/such/program" }))["stderr_tail"], "/no/such/program");
    assert_eq!(up.user.granted().run(&["add", "bad", "--json", "--", "false"]).code, 1);
    assert_eq!(up.user.upsert("bad", fixture(&[]))["state"], "ready");

    let hung = up.user.get_server("hangs", 60);
    assert_eq!((&hung["state"], &hung["stderr_tail"]), (&json!("failed"), &json!("waiting\n")));
    assert_has(&up.user.run(&["doctor"]).stdout, "failed   server hangs");
}

#[test]
fn a_killed_server_or_mcpo_is_restarted_and_no_post_is_replayed() {
    let up = Up::start(&User::new());
    up.user.upsert("fx", fixture(&[]));
    let restarted = |old: u64| {
        eventually("a new one runs unasked", || {
            up.descendants().iter().any(|(pid, line)| *pid != old && line.contains("server.py"))
        });
        eventually("it answers", || up.about("fx")["pid"].as_u64().is_some_and(|pid| pid != old));
        assert!(!is_alive(old));
    };
    let server = up.about("fx")["pid"].as_u64().unwrap();
    signal(server, Signal::KILL);
    restarted(server);

    let (about, marker) = (up.about("fx"), up.user.path("begun"));
    thread::scope(|scope| {
        let call = scope.spawn(|| up.user.call("fx", "sleep", json!({ "seconds": 600, "marker": marker })));
        eventually("the call runs", || marker.exists());
        signal(about["mcpo"].as_u64().unwrap(), Signal::KILL);
        assert_eq!(call.join().unwrap()["status_code"], 502);
    });
    restarted(about["pid"].as_u64().unwrap());
    assert_eq!(fs::read_to_string(marker).unwrap(), "begun\n");

    let (server, keeper) = (up.about("fx")["pid"].as_u64().unwrap(), up.descendants()[0].0);
    signal(keeper, Signal::KILL);
    restarted(server);
}

#[test]
fn no_process_outlives_the_gateway() {
    for ending in [Signal::INT, Signal::TERM, Signal::KILL] {
        let user = User::new();
        user.write_servers(json!({ "fx": fixture(&[]), "hangs": { "command": "sleep", "args": ["600"] } }));
        let mut up = Up::start(&user);
        let daemon = up.user.call("fx", "daemonise", json!({}))["body"].as_u64().unwrap();
        let all: Vec<_> = up.descendants().into_iter().map(|(pid, _)| pid).collect();
        assert!(all.contains(&daemon));

        signal(up.process.0.id().into(), ending);
        if up.process.0.wait().unwrap().success() {
            assert!(!all.iter().copied().any(is_alive));
        } else {
            assert_eq!(ending, Signal::KILL);
            eventually("all end", || !all.iter().copied().any(is_alive));
        }
        assert_eq!(up.user.call("fx", "about", json!({}))["error"], "mcpo_base_url_not_configured");
    }
}

#[test]
fn a_hundred_random_changes_end_in_the_config_and_never_fail_a_bystander() {
    let up = Up::start(&User::new());
    up.user.upsert("steady", fixture(&["--tag", "steady"]));
    let (steady, authorization) = (up.about("steady")["pid"].take(), up.authorization());
    let (hasty, mut random, mut expected) =
        (up.user.with("MCPO_EDIT_WAIT_SECONDS", 0), fastrand::Rng::with_seed(7), BTreeMap::new());
    thread::scope(|scope| {
        let changes = scope.spawn(|| {
            for step in 0..100 {
                let (name, tag) = (format!("s{}", random.u8(..4)), format!("v{step}"));
                match random.u8(..10) {
                    0..5 => {
                        assert_eq!(hasty.upsert(&name, fixture(&["--tag", &tag]))["ok"], true);
                        expected.insert(name, tag);
                    }
                    5..7 => assert_eq!(hasty.remove(&name)["ok"], expected.remove(&name).is_some()),
                    _ => {
                        let victims: Vec<_> =
                            up.descendants().into_iter().filter(|(_, line)| !line.ends_with("steady")).collect();
                        random.choice(victims).inspect(|(pid, _)| signal(*pid, Signal::KILL));
                    }
                }
                thread::sleep(Duration::from_millis(random.u64(..500)));
            }
        });
        while !changes.is_finished() {
            assert_eq!(request(&up.url, "POST /steady/echo", &[&authorization], r#"{"text": "x"}"#).body, "\"x\"");
            thread::sleep(Duration::from_millis(20));
        }
    });
    for (name, tag) in &expected {
        eventually(name, || up.about(name)["tag"] == *tag);
    }
    // Each server has a keeper and an mcpo, whose command lines end with its name, and itself.
    let wanted = expected.iter().flat_map(|(name, tag)| [name, name, tag]).map(String::as_str).chain(["steady"; 3]);
    let mut wanted: Vec<_> = wanted.collect();
    wanted.sort_unstable();
    eventually("the processes match the config", || {
        let all = up.descendants();
        let mut running: Vec<_> = all.iter().filter_map(|(_, line)| line.rsplit(' ').next()).collect();
        running.sort_unstable();
        running == wanted
    });
    assert_eq!(up.about("steady")["pid"], steady);
}

#[test]
fn a_call_to_a_starting_server_is_still_checked_and_a_tools_words_restart_nothing() {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--delay", "6"]) }));
    let up = Up::start(&user);
    assert_eq!(
        up.user.call("fx", "edit", json!({ "path": "", "edits": [], "dryRun": true }))["error"],
        "unknown_arguments"
    );

    let before = up.about("fx")["pid"].take();
    assert_eq!(up.user.call("fx", "fail", json!({ "message": "'MCP session is not available'" }))["status_code"], 500);
    assert_eq!(up.about("fx")["pid"], before);
}

#[test]
fn a_server_with_no_tools_is_ready_and_is_started_once() {
    let user = User::new();
    let starts = user.path("starts");
    user.write_servers(json!({ "empty": fixture(&["--no-tools", "--starts", starts.to_str().unwrap()]) }));
    let up = Up::start(&user);
    let server = up.user.get_server("empty", 60);
    assert_eq!((&server["state"], &server["tool_count"]), (&json!("ready"), &json!(0)), "{server}");
    let processes = up.descendants();

    // A restart would have come and gone while another server starts.
    assert_eq!(up.user.upsert("fx", fixture(&[]))["state"], "ready");
    let listed = up.user.invoke("mcpo_list_servers", json!({}));
    assert_eq!(each(&listed["servers"], "state"), ["ready"; 2]);
    assert!(processes.iter().all(|(pid, _)| is_alive(*pid)));
    assert_eq!(fs::read_to_string(starts).unwrap(), "started\n");
}
