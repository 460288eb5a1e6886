//! `up` with mcpo's own command line.

use std::{process::Command, thread};

use rustix::process::Signal;
use serde_json::json;

use super::{page, parsed, send, server};
use crate::support::{
    Running, User, assert_has, eventually,
    mcpo::{fixture, free_port, python},
    mock::{Mock, mcp_reply, request},
    up::{Up, signal},
};

fn listening(command: &mut Command, port: &str) -> (Running, String) {
    let process =
        Running(command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap());
    eventually("it listens", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
    (process, format!("http://127.0.0.1:{port}"))
}

#[test]
fn one_server_is_at_the_root_as_in_mcpo_and_several_can_run() {
    let user = User::bare();
    let script = fixture(&[])["args"][0].take();
    let start = |mut command: Command| {
        let port = free_port().to_string();
        command.args([
            "--host",
            "127.0.0.1",
            "-p",
            &port,
            "-k",
            "top-secret",
            "--strict-auth",
            "--root-path",
            "/api/mcpo",
        ]);
        listening(command.args(["--", &python(), script.as_str().unwrap()]), &port)
    };
    let real = user.program(&python().replace("/bin/python", "/bin/mcpo"));
    let all = [start(real), start(user.command(&["up"])), start(user.command(&["up"]))];
    let replies = all.each_ref().map(|(_, url)| {
        let ask = |line, body| request(url, line, &["Authorization: Bearer top-secret"], body);
        let spec = parsed(&ask("GET /api/mcpo/openapi.json", ""));
        let calls =
            ["POST /api/mcpo/echo", "POST /echo", "POST /missing"].map(|line| ask(line, r#"{"text":"hi"}"#).body);
        (spec["servers"].clone(), spec["info"]["title"].clone(), spec["paths"].get("/echo").is_some(), calls)
    });
    assert!(replies[0].2 && replies[0] == replies[1] && replies[1] == replies[2], "{replies:?}");
    signal(all[0].0.0.id().into(), Signal::TERM);
}

#[test]
fn a_remote_server_gets_its_headers_and_a_key_is_always_needed() {
    let remote = Mock::raw(|request, stream| mcp_reply(request, stream, "", "done"));
    let up = Up::with_flags(
        &User::bare(),
        &["--server-type", "streamable-http", "-H", r#"{"X-Team": "${a}"}"#, "--", &remote.url],
    );
    assert_eq!(up.post("whoami", &[], "{}").body, r#""done""#);
    assert_has(&remote.requests()[0].head, "x-team: ${a}");
    assert_eq!(request(&up.url, "POST /whoami", &[], "{}").second_word(), "401");
    let found = page(&up, up.user.run(&["key"]).stdout.trim(), json!({ "ask": "search", "query": "", "limit": 5 }));
    assert_eq!(found["results"][0]["tool"], "whoami");
}

#[test]
fn mcpos_flags_for_a_config_have_their_effect() {
    let user = User::bare();
    user.write_servers(json!({ "s": server() }));
    user.save("more.env", "A=file\nB=file");
    let flags = "-c config.json --hot-reload --path-prefix tools/ -n Team --description Ours -e A=flag --env-path more.env \
        --cors-allow-origins https://ui.example --log-level INFO";
    let mut up = Up::with_flags(&user, &Vec::from_iter(flags.split_whitespace()));
    up.url = up.url.trim_end_matches("/tools").into();
    assert_has(&up.post("tools/s/try", &[], r#"{"code": "os.environ['A'] + os.environ['B']"}"#).body, "filefile");
    let root = parsed(&request(&up.url, "GET /openapi.json", &[&up.authorization()], ""));
    assert_eq!([&root["info"]["title"], &root["info"]["description"]], ["Team", "Ours\n\n- [s](/tools/s/docs)"]);
    let allows = |origin| up.post("tools/s/read", &[origin], "{}").head.contains("access-control-allow-origin");
    assert!(allows("Origin: https://ui.example") && !allows("Origin: https://other.example"));
    assert_eq!(user.call("s", "read", json!({}))["status_code"], 200);
}

#[test]
fn a_renewed_certificate_is_served_without_a_restart() {
    let user = User::new();
    user.write_servers(json!({ "s": server() }));
    let issue = |name: &str| {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        user.save(name, &issued.cert.pem());
        (issued.cert.pem(), issued.signing_key.serialize_pem())
    };
    let old = issue("old.pem");
    let new = issue("new.pem");
    let port = free_port().to_string();
    user.save("cert.pem", &old.0);
    user.save("key.pem", &old.1);
    let _up = listening(&mut user.command(&["up", "-p", &port, "-t", "cert.pem", "-K", "key.pem"]), &port);
    let trusts = |file| {
        let address = format!("https://127.0.0.1:{port}/health");
        user.program("curl").args(["-s", "--capath", "none", "--cacert", file, &address]).status().unwrap().success()
    };
    assert!(trusts("old.pem") && !trusts("new.pem"));
    user.save("cert.pem", &new.0);
    assert!(trusts("old.pem"));
    user.save("key.pem", &new.1);
    assert!(trusts("new.pem"));
    assert_eq!(user.call("s", "read", json!({}))["status_code"], 200);
}

#[test]
fn on_sigterm_a_call_gets_the_time_that_is_set() {
    let user = User::new().with("MCPO_DRAIN_SECONDS", 60);
    user.write_servers(json!({ "s": server() }));
    let up = Up::start(&user);
    let started = user.path("started");
    let key = user.run(&["key"]).stdout;
    let code = format!("open({}, 'w'), __import__('time').sleep(12)", json!(started));
    thread::scope(|scope| {
        let call = scope.spawn(|| send(&up, key.trim(), "POST /s/try", json!({ "code": code })));
        eventually("it runs", || started.exists());
        signal(up.process.0.id().into(), Signal::TERM);
        assert_has(&call.join().unwrap().body, "gave");
    });
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_systemd_unit_is_valid() {
    let user = User::bare();
    let unit = include_str!("../../../examples/mcpo-tools.service")
        .replace("/usr/local/bin/mcpo-tools", crate::support::BINARY);
    let checked =
        user.program("systemd-analyze").arg("verify").arg(user.save("mcpo-tools.service", &unit)).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&checked.stderr), "");
}
