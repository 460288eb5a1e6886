//! Local servers that misbehave.

use std::{fs, io::Write, net::TcpStream};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    each, eventually,
    mcpo::scripted,
    mock::Message,
    up::{Up, signal},
};

const FINE: &str = r#"{"content":[{"type":"text","text":"fine"}]}"#;

fn write(up: &Up, bytes: &[u8], result: Option<&str>) -> Value {
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    up.user.call("s", "write", json!({ "hex": hex, "result": result }))
}

#[test]
fn junk_in_any_encoding_is_logged_and_skipped() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let utf_16: Vec<u8> = "\u{feff}wide words\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let junk: [&[u8]; 6] =
        [b"a banner\r\n", b"caf\xe9\n", &utf_16, b"no line break", b"{\"level\":\"info\"}\n", b"[1,2]\n\n"];
    for bytes in junk {
        assert_eq!(write(&up, bytes, Some(FINE))["body"], "fine", "{bytes:?}");
    }
    let log = up.user.run(&["logs", "s"]).stdout;
    for part in ["a banner", "caf\u{fffd}", "wide words", "no line break", "\"level\""] {
        assert_has(&log, part);
    }
    assert!(!log.contains("failed"), "{log}");
}

#[test]
fn an_answer_that_is_too_large_or_unreadable_fails_its_call_alone() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let too_large = up.user.call("s", "big", json!({ "bytes": 161 << 20 }));
    assert_eq!(too_large["status_code"], 502);
    assert_has(&too_large["message"], "over the limit of 160 MiB");
    assert_has(&up.user.call("s", "say", json!({ "result": r#"{"n":NaN}"# }))["message"], "not valid JSON");

    let halved = r#"{"content":[{"type":"text","text":"a\ud800"}]}"#;
    assert_eq!(up.post("s/say", &[], &json!({ "result": halved }).to_string()).body, r#""a\ud800""#);
    assert_eq!(up.user.run(&["call", "s", "say", &format!("result={halved}")]).stdout, "\"a\\ud800\"\n");
    assert_eq!(up.user.get_server("s", 0)["instructions"], "half \u{fffd}");
    assert_eq!(up.user.call("s", "big", json!({ "bytes": 50_000_000 }))["total_chars"], 50_000_002);
    assert!(!up.stderr().contains("failed"));
}

#[test]
fn a_servers_own_requests_get_an_answer_or_a_refusal() {
    let up = Up::of(json!({ "s": scripted(json!({ "ask_early": true })) }));
    assert_has(&up.user.get_server("s", 60)["instructions"], "-32601");
    let ask = |method, params| up.user.call("s", "ask", json!({ "method": method, "params": params }))["body"].take();
    assert_eq!(ask("ping", json!({}))["result"], json!({}));
    assert_eq!(ask("roots/list", json!({}))["result"]["roots"], json!([]));
    let form = json!({ "message": "Sure?", "requestedSchema": { "type": "object", "properties": {} } });
    for (method, params) in [
        ("elicitation/create", form),
        ("sampling/createMessage", json!({ "messages": [], "maxTokens": 1 })),
        ("sampling/createMessage", json!(5)),
        ("no/such", json!({})),
    ] {
        assert!(ask(method, params)["error"]["code"].is_number(), "{method}");
    }
}

#[test]
fn a_call_that_a_dead_server_never_read_is_run_once_by_the_next() {
    // Calls that come together may share one write.
    for count in [1, 40] {
        let user = User::new();
        let log = user.path("received");
        user.write_servers(json!({ "s": scripted(json!({ "log": log })) }));
        let up = Up::start(&user);
        let deaf = up.user.call("s", "deafen", json!({}))["body"].as_u64().unwrap();

        let connect = |_| TcpStream::connect(up.url.trim_start_matches("http://")).unwrap();
        let streams: Vec<_> = (0..count).map(connect).collect();
        let request = format!("POST /s/mirror HTTP/1.1\r\nHost: x\r\n{}\r\n\r\n", up.authorization());
        for mut stream in &streams {
            stream.write_all(request.as_bytes()).unwrap();
        }
        let pipe = fs::File::open(format!("/proc/{deaf}/fd/0")).unwrap();
        eventually("a call is in the pipe", || rustix::io::ioctl_fionread(&pipe).unwrap() > 0);
        signal(deaf, Signal::KILL);
        for stream in streams {
            assert_eq!(Message::read(stream).unwrap().second_word(), "200");
        }
        assert_eq!(fs::read_to_string(log).unwrap().matches("mirror").count(), count);
    }
}

#[test]
fn a_crowd_of_servers_all_start_and_serve_needs_no_python_of_its_own() {
    let user = User::new().with("PATH", "/nowhere");
    user.write_servers(
        (0..40)
            .map(|index| (format!("s{index}"), scripted(json!({}))))
            .chain([("fx".into(), scripted(json!({})))])
            .collect(),
    );
    let mut client = Client::start(&user, &["serve", "--up"]);
    assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
    eventually("all are ready", || {
        let listed = user.invoke("mcpo_list_servers", json!({}));
        assert!(!each(&listed["servers"], "state").contains(&"failed"), "{listed}");
        each(&listed["servers"], "state") == ["ready"; 41]
    });
    assert!(!user.path("home/venv").exists() && user.run(&["doctor"]).code == 0);
}

#[test]
fn a_program_beside_ours_is_found_and_any_other_is_said_to_be_off_the_path() {
    let user = User::new().with("PATH", "/nowhere");
    user.write_servers(json!({
        "beside": { "command": "mcpo-tools", "args": ["serve"] },
        "other": { "command": "absent" },
    }));
    let up = Up::start(&user);
    assert_eq!(up.user.get_server("beside", 60)["state"], "ready");
    assert_has(&up.user.get_server("other", 60), "not on the gateway's PATH");
}
