//! An `up` restarts servers that a connected client has used only with the user's consent.

use serde_json::json;

use super::{Down, UP, detach, is_shared, join, server_pid};
use crate::{
    asking::terminal::at_terminal,
    support::{
        assert_has, eventually,
        questioning::{person, user_with},
    },
};

#[test]
fn off_a_terminal_up_refuses_until_it_is_given_the_flag() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (mut client, pid) = join(&user);
    for refused in [user.run(&UP), detach(&user, &[])] {
        assert_eq!(refused.code, 1, "{refused:?}");
        assert_has(&refused.stderr, "has used fx");
        assert_has(&refused.stderr, "--take-over");
    }
    assert!(is_shared(&user) && server_pid(&mut client) == pid);

    assert_eq!(detach(&user, &["--take-over"]).code, 0);
    assert!(!is_shared(&user) && server_pid(&mut client) != pid);
}

#[test]
fn on_a_terminal_up_asks() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (mut client, pid) = join(&user);
    let detached = [&UP[..], &["--detach"]].concat();
    for arguments in [&UP[..], &detached] {
        let shown = at_terminal(&user, arguments, "\n");
        for part in ["has used fx", "Take over? [y/N]", "left as it is"] {
            assert_has(&shown, part);
        }
    }
    assert!(is_shared(&user) && server_pid(&mut client) == pid);

    assert_has(&at_terminal(&user, &detached, "y\n"), "in the background");
    assert!(!is_shared(&user) && server_pid(&mut client) != pid);
}

#[test]
fn no_consent_is_needed_once_the_client_that_used_a_server_has_left() {
    let user = user_with(json!({}));
    let _down = Down(&user);
    let (busy, _) = join(&user);
    let mut idle = person(&user, &["serve", "--up"]);
    idle.invoke("mcpo_list_servers", json!({ "probe_openapi": false }));
    drop(busy);
    eventually("up takes over", || detach(&user, &[]).code == 0);
    server_pid(&mut idle);
    assert!(!is_shared(&user));
}
