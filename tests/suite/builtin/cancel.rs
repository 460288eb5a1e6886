//! However a caller gives up, the server hears of it.

use std::{io::Write, net::TcpStream};

use serde_json::json;

use crate::support::{
    client::Client,
    eventually,
    mcpo::{fixture, free_port, remote_fixture},
    up::Up,
};

#[test]
fn a_time_out_a_cancellation_and_a_disconnect_reach_the_server_on_each_transport() {
    for (transport, path) in [("stdio", ""), ("streamable-http", "mcp"), ("sse", "sse")] {
        let port = free_port();
        let remote = (transport != "stdio").then(|| remote_fixture(transport, port));
        let entry =
            if remote.is_some() { json!({ "url": format!("http://127.0.0.1:{port}/{path}") }) } else { fixture(&[]) };
        let up = Up::of(json!({ "fx": entry }));
        let pid = up.about("fx")["pid"].take();
        let arguments = |name| json!({ "seconds": 600, "marker": up.user.path(name) });
        let reaches = |name: &str| eventually(&format!("{name} over {transport}"), || up.user.path(name).exists());

        let hasty = json!({ "server_name": "fx", "tool_name": "sleep", "arguments_json": arguments("late"), "timeout_seconds": 3 });
        assert_eq!(up.user.invoke("mcpo_call_tool", hasty)["timed_out"], true);
        reaches("late.cancelled");

        let mut client = Client::start(&up.user, &["serve"]);
        client.begin(7, "sleep", arguments("withdrawn"));
        reaches("withdrawn");
        client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } }));
        reaches("withdrawn.cancelled");

        let mut stream = TcpStream::connect(up.url.trim_start_matches("http://")).unwrap();
        let body = arguments("left").to_string();
        let headers = format!("Host: x\r\n{}\r\nContent-Length: {}", up.authorization(), body.len());
        write!(stream, "POST /fx/sleep HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
        reaches("left");
        drop(stream);
        reaches("left.cancelled");
        assert_eq!(up.about("fx")["pid"], pid);
    }
}
