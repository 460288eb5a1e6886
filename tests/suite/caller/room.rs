//! Which instances stay, and which make room. The servers are remote, so that many instances cost no processes.

use serde_json::{Value, json};

use super::{client_in, gave, user_with};
use crate::{
    support::{
        assert_has, each, eventually,
        mock::{Mock, mcp_reply},
        up::{Up, is_alive},
    },
    team::{add_key, send},
};

fn gateway(per: &str) -> (Mock, Up) {
    let remote = Mock::raw(|request, stream| mcp_reply(request, stream, "", "me"));
    let up = Up::of(json!({ "fx": { "url": remote.url, "per": per } }));
    (remote, up)
}

fn instances(up: &Up) -> Value {
    up.user.invoke("mcpo_list_servers", json!({}))["servers"][0]["instances"].take()
}

#[test]
fn the_idle_sessions_of_one_key_leave_room_for_everyone_else() {
    let (_remote, up) = gateway("client");
    let open = |key: &str, name: &str| {
        let about = json!({ "name": name, "version": "1" });
        let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        assert_has(&send(&up, key, "POST /@mcp/fx", hello).body, "serverInfo");
    };
    let [early, greedy, late] = ["early", "greedy", "late"].map(|name| add_key(&up.user, name, &[]));
    let has =
        |name: &str| each(&instances(&up), "label").iter().any(|label| label.starts_with(&format!("client {name} ")));
    open(&early, "early");
    (0..70).for_each(|number| open(&greedy, &format!("greedy{number}")));
    assert_eq!([has("early"), has("greedy0"), has("greedy69")], [true, false, true]);

    // Together they reach the limit of the entry, where the longest idle gives way.
    (0..20).for_each(|number| open(&late, &format!("late{number}")));
    assert_eq!([has("early"), has("late0"), has("late19")], [false, true, true]);
    assert_eq!(each(&instances(&up), "label").len(), 64);
}

#[test]
fn the_instance_of_a_connected_client_is_the_last_to_make_room() {
    let (_remote, up) = gateway("project");
    let mut client = client_in(&up.user, "mine");
    assert_eq!(client.call("whoami", json!({})).1["status_code"], 200);
    for number in 0..64 {
        let project = format!("Mcpo-Project: {}", up.user.folder(&format!("p{number}")));
        assert_eq!(up.post("fx/whoami", &[&project], "{}").second_word(), "200");
    }
    let running = instances(&up);
    let has = |folder| each(&running, "project").contains(&&*up.user.folder(folder));
    assert_eq!([has("mine"), has("p0")], [true, false]);
}

#[test]
fn idle_seconds_stop_an_instance_although_its_client_is_connected() {
    let user = user_with(json!({ "per": "folder", "idleSeconds": 0.2 }));
    let _up = Up::start(&user);
    let mut client = client_in(&user, "a");
    let pid = gave(&mut client, "os.getpid()");
    eventually("it stops", || !is_alive(pid.parse().unwrap()));
    assert_ne!(gave(&mut client, "os.getpid()"), pid);
}
