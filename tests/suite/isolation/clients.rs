//! Clients that stall, or ask for much at once.

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use serde_json::json;

use crate::support::{
    User, assert_has,
    client::Client,
    mcpo::scripted,
    mock::{Message, Mock, reply},
    up::Up,
};

#[test]
fn a_client_that_is_suspended_with_a_lock_on_the_results_folder_holds_up_no_other() {
    let user = Mock::always(200, json!("x".repeat(1000))).user().with("MCPO_MAX_RESULT_CHARS", 100);
    fs::create_dir(user.path("home/results")).unwrap();
    let suspended = File::open(user.path("home/results")).unwrap();
    suspended.lock().unwrap();
    let id = Client::start(&user, &["serve"]).call("t", json!({})).1["result_id"].take();
    assert!(user.path(&format!("home/results/{}.json", id.as_str().unwrap())).exists());
}

#[test]
fn scripts_whose_calls_are_more_than_the_bound_all_finish_and_leave_room_for_other_calls() {
    // Slower than a call that is not a script's would wait for its turn.
    let gateway = Mock::raw(|request, stream| {
        if request.second_word() == "/fx/slow" {
            thread::sleep(std::time::Duration::from_secs(7));
        }
        reply(stream, 200, "1")
    });
    let mut client = Client::start(&gateway.user(), &["serve"]);
    let script = r#"return (await Promise.all(Array.from({length: 16}, () => call("fx", "slow")))).length"#;
    for id in 100..117 {
        let params = json!({ "name": "mcpo_run_script", "arguments": { "script": script } });
        client.send(json!({ "id": id, "method": "tools/call", "params": params }));
    }
    crate::support::eventually("the scripts have all their instances", || gateway.posts() >= 256);
    client.begin(1, "quick", json!({}));
    let replies: Vec<_> = (0..18).map(|_| client.receive()).collect();
    for reply in replies {
        assert_has(
            &reply["result"]["content"][0]["text"].as_str().unwrap(),
            if reply["id"] == 1 { "200" } else { ":16" },
        );
        assert_eq!(reply["result"]["isError"], false, "{reply}");
    }
    assert_eq!(gateway.posts(), 17 * 16 + 1);
}

#[test]
fn a_request_that_stalls_in_its_head_or_its_body_is_closed() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let stall = |start: String| {
        let mut stream = TcpStream::connect(up.url.trim_start_matches("http://")).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let head = |path| format!("POST /{path} HTTP/1.1\r\nHost: x\r\n{}\r\nContent-Length: 9\r\n", up.authorization());
    let [mut in_head, in_call, in_page] =
        [head("s/mirror"), head("s/mirror") + "\r\n{", head("@page/api") + "\r\n{"].map(stall);
    assert_eq!(up.post("s/mirror", &[], "{}").second_word(), "200");
    for (mut stream, status) in [(in_call, "408"), (in_page, "400")] {
        assert_eq!(Message::read(&stream).unwrap().second_word(), status);
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    assert!(in_head.read_to_end(&mut Vec::new()).is_ok());
}

#[test]
fn a_lock_on_the_key_or_the_record_holds_up_no_gateway() {
    let user = User::new();
    let key = user.run(&["key"]).stdout;
    fs::write(user.path("home/gateway.json"), "{}").unwrap();
    let _suspended = ["home/api-key", "home/gateway.json"].map(|name| {
        let file = File::open(user.path(name)).unwrap();
        file.lock_shared().unwrap();
        file
    });
    assert_has(&Up::start(&user).authorization(), key.trim());
}
