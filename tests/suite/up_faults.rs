//! The managed gateway when servers fail, hang and are killed, and when it is itself.

use std::{collections::BTreeMap, fs, thread, time::Duration};

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    User, assert_has, each, eventually,
    mcpo::{fixture, scripted},
    mock::request,
    up::{Engine, Up, is_alive, lineage, on_both_engines, signal},
};

on_both_engines!(
    a_death_in_a_call_is_told_as_that_and_the_next_call_waits_for_the_restart,
    a_search_that_misses_a_starting_server_says_to_try_again,
    a_server_that_fails_or_hangs_says_why_and_affects_only_itself,
    a_killed_server_or_mcpo_is_restarted_and_no_post_is_replayed,
    no_process_outlives_the_gateway,
    a_hundred_random_changes_end_in_the_config_and_never_fail_a_bystander,
    a_call_to_a_starting_server_is_still_checked_and_a_tools_words_restart_nothing,
    a_server_with_no_tools_is_ready_and_is_started_once,
);

fn a_server_that_fails_or_hangs_says_why_and_affects_only_itself(engine: Engine) {
    let user = User::new();
    user.write_servers(
        json!({ "hangs": { "command": "sh", "args": ["-c", "echo waiting >&2; sleep 600"] }, "fx": fixture(&[]) }),
    );
    let up = engine.up(&user);
    assert!(up.about("fx")["pid"].is_number());

    let script = "echo \"bad flag, token $TOKEN\" >&2; exit 2";
    let failed =
        up.user.upsert("bad", json!({ "command": "sh", "args": ["-c", script], "env": { "TOKEN": "hunter2" } }));
    assert!(failed["state"] == "failed" && failed["restart_required"] == false, "{failed}");
    assert_has(&failed["stderr_tail"], "bad flag, token ***");
    assert_has(&up.user.get_server("bad", 0)["stderr_tail"], "bad flag");
    assert_eq!(up.user.call("bad", "t", json!({}))["status_code"], 503);
    let reason = match engine {
        Engine::Builtin => "its process ended (exit status 2)",
        Engine::Mcpo => "it did not start, or has no tools",
    };
    eventually("it backs off", || up.stderr().contains(&format!("bad: failed: {reason}; next try in 1s")));
    assert_has(&up.user.upsert("bad", json!({ "command": "/no/such/program" }))["stderr_tail"], "/no/such/program");
    assert_eq!(up.user.granted().run(&["add", "bad", "--json", "--", "false"]).code, 1);
    assert_eq!(up.user.upsert("bad", fixture(&[]))["state"], "ready");

    let hung = up.user.get_server("hangs", 60);
    assert_eq!((&hung["state"], &hung["stderr_tail"]), (&json!("failed"), &json!("waiting\n")));
    assert_has(&up.user.run(&["doctor"]).stdout, "failed   server hangs");
}

fn a_killed_server_or_mcpo_is_restarted_and_no_post_is_replayed(engine: Engine) {
    let up = engine.up(&User::new());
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

    let about = up.about("fx");
    let marker = up.user.path("begun");
    thread::scope(|scope| {
        let call = scope.spawn(|| up.user.call("fx", "sleep", json!({ "seconds": 600, "marker": marker })));
        eventually("the call runs", || marker.exists());
        signal(about["mcpo"].as_u64().unwrap(), Signal::KILL);
        assert_eq!(call.join().unwrap()["status_code"], 502);
    });
    restarted(about["pid"].as_u64().unwrap());
    assert_eq!(fs::read_to_string(marker).unwrap(), "begun\n");

    let server = up.about("fx")["pid"].as_u64().unwrap();
    let keeper = up.descendants()[0].0;
    signal(keeper, Signal::KILL);
    restarted(server);
}

#[test]
fn the_end_of_the_fork_server_disturbs_no_server_and_the_next_one_ends_with_the_gateway() {
    let user = User::new();
    user.write_servers(json!({ "first": fixture(&[]) }));
    let mut up = Up::start(&user);
    let first = up.about("first")["pid"].as_u64().unwrap();
    let fork_server = lineage(first)[2];
    signal(fork_server, Signal::KILL);
    eventually("it ends", || !is_alive(fork_server));

    up.user.upsert("second", fixture(&[]));
    let second = lineage(up.about("second")["pid"].as_u64().unwrap());
    assert_eq!(second[3], u64::from(up.process.0.id()));
    assert_eq!(up.about("first")["pid"], first);

    up.process.0.kill().unwrap();
    eventually("all end", || !is_alive(first) && !second[..3].iter().copied().any(is_alive));
}

fn no_process_outlives_the_gateway(engine: Engine) {
    for ending in [Signal::INT, Signal::TERM, Signal::KILL] {
        let user = User::new();
        user.write_servers(json!({ "fx": fixture(&[]), "hangs": { "command": "sleep", "args": ["600"] } }));
        let mut up = engine.up(&user);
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

fn a_hundred_random_changes_end_in_the_config_and_never_fail_a_bystander(engine: Engine) {
    let up = engine.up(&User::new());
    up.user.upsert("steady", fixture(&["--tag", "steady"]));
    let steady = up.about("steady")["pid"].take();
    let bystanders = lineage(steady.as_u64().unwrap());
    let authorization = up.authorization();
    let hasty = up.user.with("MCPO_EDIT_WAIT_SECONDS", 0);
    let mut random = fastrand::Rng::with_seed(7);
    let mut expected = BTreeMap::new();
    thread::scope(|scope| {
        let changes = scope.spawn(|| {
            for step in 0..100 {
                let name = format!("s{}", random.u8(..4));
                let tag = format!("v{step}");
                match random.u8(..10) {
                    0..5 => {
                        assert_eq!(hasty.upsert(&name, fixture(&["--tag", &tag]))["ok"], true);
                        expected.insert(name, tag);
                    }
                    5..7 => assert_eq!(hasty.remove(&name)["ok"], expected.remove(&name).is_some()),
                    _ => {
                        let victims: Vec<_> =
                            up.descendants().into_iter().filter(|(pid, _)| !bystanders.contains(pid)).collect();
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
    // The last word of each command line: those of mcpo and its keeper end with the server's name.
    let mut wanted = Vec::new();
    let servers = expected.iter().map(|(name, tag)| (name.as_str(), tag.as_str()));
    for (name, tag) in servers.chain([("steady", "steady")]) {
        wanted.extend(if engine == Engine::Mcpo { vec![name, name, tag] } else { vec!["--keep", tag] });
    }
    wanted.sort_unstable();
    eventually("the processes match the config", || {
        let all = up.descendants();
        let mut running: Vec<_> = all.iter().filter_map(|(_, line)| line.rsplit(' ').next()).collect();
        running.sort_unstable();
        running == wanted
    });
    assert_eq!(up.about("steady")["pid"], steady);
}

fn a_call_to_a_starting_server_is_still_checked_and_a_tools_words_restart_nothing(engine: Engine) {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--delay", "6"]) }));
    let up = engine.up(&user);
    assert_eq!(
        up.user.call("fx", "edit", json!({ "path": "", "edits": [], "dryRun": true }))["error"],
        "unknown_arguments"
    );

    let before = up.about("fx")["pid"].take();
    assert_eq!(up.user.call("fx", "fail", json!({ "message": "'MCP session is not available'" }))["status_code"], 500);
    assert_eq!(up.about("fx")["pid"], before);
}

fn a_server_with_no_tools_is_ready_and_is_started_once(engine: Engine) {
    let user = User::new();
    let starts = user.path("starts");
    user.write_servers(json!({ "empty": fixture(&["--no-tools", "--starts", starts.to_str().unwrap()]) }));
    let up = engine.up(&user);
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

fn a_death_in_a_call_is_told_as_that_and_the_next_call_waits_for_the_restart(engine: Engine) {
    let up = engine.up(&User::new());
    let tools = ["die", "mirror"].map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    up.user.upsert("s", scripted(json!({ "tools": tools, "instructions": "" })));
    for crashes in 1..=2 {
        let died = up.user.call("s", "die", json!({}));
        assert_eq!(died["status_code"], 502, "{died}");
        assert_has(&died["message"], "the server died");
        assert_has(&died["hint"], "may have run");
        assert_eq!(up.post("s/mirror", &[], "{}").second_word(), "200");
        assert_eq!(up.user.run(&["logs", "s"]).stdout.matches("failed: ").count(), crashes);
    }
}

fn a_search_that_misses_a_starting_server_says_to_try_again(engine: Engine) {
    let user = User::new();
    let gate = user.path("gate");
    user.write_servers(json!({ "slow": fixture(&["--gate", gate.to_str().unwrap()]) }));
    let up = engine.up(&user);
    let search = || up.user.invoke("mcpo_search_tools", json!({ "query": "echo" }));
    let missed = search();
    assert_eq!(missed["unavailable"], json!(["slow"]));
    assert_has(&missed["hint"], "still starting, and were not searched: slow. Try again");
    fs::write(gate, "").unwrap();
    eventually("it is found", || search()["results"][0]["tool"] == "echo");
}
