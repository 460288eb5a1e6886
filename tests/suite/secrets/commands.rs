//! Credentials that a command prints.

use std::{
    fs,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    mock::{Mock, mcp_reply, reply},
    script,
    up::Up,
};

/// Prints `credential-N` at its Nth run, in the format of its argument.
const COUNTER: &str =
    r#"echo run >> "$0.runs"; echo on-stderr >&2; printf "$1\n" "credential-$(wc -l < "$0.runs")-of-many""#;

fn is_renewed_once_after_a_401(entry: impl Fn(&User, &str) -> Value) {
    let wanted = Arc::new(Mutex::new(("credential-1-", 401)));
    let shared = wanted.clone();
    let server = Mock::raw(move |request, stream| match *shared.lock().unwrap() {
        (credential, _) if request.head.contains(credential) => mcp_reply(request, stream, "", &request.head),
        (_, status) => reply(stream, status, "{}"),
    });
    let user = User::new();
    script(&user.path("counter"), COUNTER);
    user.write_servers(json!({ "s": entry(&user, &server.url) }));
    let up = Up::start(&user);
    let runs = || fs::read_to_string(user.path("counter.runs")).unwrap().lines().count();
    let call = || up.post("s/whoami", &[], "{}");
    let many = || thread::scope(|scope| [(); 8].map(|()| scope.spawn(call)).map(|call| call.join().unwrap()));

    for (credential, expected_runs) in [("credential-1-", 1), ("credential-2-", 2)] {
        *wanted.lock().unwrap() = (credential, 401);
        for reply in many() {
            assert!(reply.body.contains("Bearer [secret ") && !reply.body.contains("credential-"), "{reply:?}");
        }
        assert_eq!(runs(), expected_runs);
    }
    *wanted.lock().unwrap() = ("nothing will do", 500);
    assert_ne!(call().second_word(), "200");
    assert_eq!(runs(), 2);
    let logs = user.run(&["logs", "s"]).stdout + &up.stderr();
    assert!(!logs.contains("credential-") && !logs.contains("on-stderr"), "{logs}");
}

#[test]
fn a_secrets_command_runs_once_and_again_only_after_a_401() {
    is_renewed_once_after_a_401(|user, url| {
        let words = ["secret", "set", "TOKEN", "--command", "--", "./counter", "%s"];
        for lesser in [user.clone(), user.with("MCPO_PRIVILEGES", "CONFINED_EXEC")] {
            assert_has(&lesser.run(&words).stderr, "UNSANDBOXED_EXEC");
        }
        assert_eq!(user.granted().run(&words).code, 0);
        json!({ "url": url, "headers": { "Authorization": "Bearer ${secret:TOKEN}" } })
    });
}

#[test]
fn a_headers_helper_does_the_same() {
    is_renewed_once_after_a_401(
        |_, url| json!({ "url": url, "headersHelper": r#"./counter '{"Authorization": "Bearer %s"}'"# }),
    );
}

#[test]
fn a_helper_that_fails_says_so_with_none_of_its_output_and_an_agent_cannot_add_one() {
    let entry = |helper: &str| json!({ "url": "http://127.0.0.1:9", "headersHelper": helper });
    let up = Up::of(json!({ "fails": entry("echo hid''den; exit 3"), "rambles": entry("echo hid''den") }));
    for (server, words) in [("fails", "exit status: 3"), ("rambles", "no JSON object")] {
        let report = up.user.get_server(server, 60).to_string();
        assert!(report.contains(words) && !report.contains("hidden"), "{report}");
    }
    let parameters = json!({ "server_name": "new", "server_config_json": entry("true").to_string() });
    assert_eq!(
        up.user.with("MCPO_PRIVILEGES", "CONFINED_EXEC").invoke("mcpo_upsert_server", parameters)["error"],
        "forbidden"
    );
}
