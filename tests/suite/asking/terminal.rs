//! Questions on the terminal of a command.

use std::io::Write;

use serde_json::json;

use crate::support::{
    BINARY, Ran, User, assert_has,
    mcpo::python,
    questioning::{notes, user_with},
    up::Up,
};

/// All that a terminal shows of a command, at which this is typed.
pub fn at_terminal(user: &User, arguments: &[&str], typed: &str) -> String {
    let mut command = user.program(&python().to_string());
    let mut child =
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY]).args(arguments).spawn().unwrap();
    let mut keys = child.stdin.take().unwrap();
    keys.write_all(typed.as_bytes()).unwrap();
    Ran::from(child.wait_with_output().unwrap()).stdout
}

#[test]
fn a_command_asks_before_a_tool_runs() {
    let up = Up::start(&user_with(json!({ "askTools": ["write"] })));
    let refused = at_terminal(&up.user, &["call", "fx", "write", "tag=\u{1b}[2J"], "\n");
    assert!(refused.contains(r#""\u001b[2J""#) && refused.contains("a person has said no"), "{refused}");
    assert!(notes(&up.user, "ran ").is_empty());

    up.user.save("twice.js", r#"await call("fx", "write"); await call("fx", "write"); return "both""#);
    assert_has(&at_terminal(&up.user, &["run", "twice.js"], "a\n"), "both");
}

#[test]
fn a_command_fills_in_a_servers_form_and_opens_no_address_unasked() {
    let up = Up::with_flags(&user_with(json!({})), &["--elicitation"]);
    let shown = at_terminal(&up.user, &["call", "fx", "confirm", "tag=Sure?"], "y\nmy word\n");
    assert!(shown.contains("The server fx asks: Sure?") && shown.contains(r#""word": "my word""#), "{shown}");

    let params = json!({ "mode": "url", "url": "https://a.example/x", "message": "m" });
    let request = json!({ "method": "elicitation/create", "params": params }).to_string();
    let shown = at_terminal(&up.user, &["call", "fx", "request", &request], "n\n");
    assert!(shown.contains("Open this address, at a.example?") && shown.contains("decline"), "{shown}");
}
