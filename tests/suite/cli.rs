//! The commands that users type at a shell.

use serde_json::{Value, json};

use crate::support::{
    BINARY, Ran, User, assert_has,
    mcpo::{Mcpo, fixture, python},
    mock::{Mock, reply, spec},
};

/// Runs a command with a terminal as its stdout and stderr.
fn on_terminal(user: &User, arguments: &[&str]) -> String {
    let mut command = user.with("TERM", "xterm").program("python3");
    command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:], stdin_read=lambda _: b'')", BINARY]).args(arguments);
    Ran::from(command.output().unwrap()).stdout
}

#[test]
fn browsing_and_calling() {
    let Mcpo { user, .. } = &Mcpo::standard();
    assert!(user.run(&["servers"]).stdout.starts_with("fx\tready\t11\tfixture "));
    assert!(
        user.run(&["tools", "fx"]).stdout.starts_with("echo(text: string, times?: integer = 1)\n    Repeats a text.\n")
    );
    assert!(user.run(&["search", "repeat", "text"]).stdout.starts_with("fx echo("));
    assert_has(&user.run(&["schema", "fx", "echo"]).stdout, "\"required\": [");
    assert_has(&user.run(&["show", "fx"]).stdout, "fx: ready, 11 tools");
    assert_eq!(
        serde_json::from_str::<Value>(&user.run(&["servers", "--json"]).stdout).unwrap()["servers"][0]["name"],
        "fx"
    );

    assert_eq!(user.run(&["call", "fx", "echo", "text=a=b:=", "times:=2"]).stdout, "\"a=b:=a=b:=\"\n");
    assert_eq!(user.run(&["call", "fx", "echo", r#"{"text": "x"}"#]).stdout, "\"x\"\n");
    let whole = user.with("MCPO_MAX_RESULT_CHARS", 100).run(&["call", "fx", "echo", "text=x", "times=600000"]);
    assert_eq!(whole.stdout.len(), 600_003);
    let script = r#"set -o pipefail; "$0" call fx echo text=x times=900000 | head -c 2"#;
    let closed = Ran::from(user.program("bash").args(["-c", script, BINARY]).output().unwrap());
    assert_eq!((closed.code, closed.stdout.as_str(), closed.stderr.as_str()), (0, "\"x", ""));

    for (arguments, code, said) in [
        (&["call", "fx", "fail", "message=no"][..], 1, "error: Error executing tool fail: no"),
        (&["call", "fx", "ecko", "text=x"], 1, "hint: Did you mean echo? `mcpo-tools search`"),
        (&["tools", "fxx"], 1, "Did you mean fx?"),
        (&["call", "fx", "echo", "text"], 2, "neither key=text nor key:=json"),
        (&["call", "fx", "echo", "text:=x"], 2, "not followed by JSON"),
        (&["serverz"], 2, "servers"),
        (&["servers", "--max-result-chars", "lots"], 2, "MCPO_MAX_RESULT_CHARS"),
    ] {
        let ran = user.run(arguments);
        assert_eq!((ran.code, ran.stdout.as_str()), (code, ""), "{ran:?}");
        assert_has(&ran.stderr, said);
    }

    let table = on_terminal(user, &["servers"]);
    assert!(table.contains("NAME") && table.contains("\x1b[32mready"), "{table:?}");
    assert!(on_terminal(&user.with("NO_COLOR", 1), &["servers"]).starts_with("NAME  STATE  TOOLS"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let evil = "a\u{1b}]0;x\u{7}\u{9b}2J\u{7f}\u{202e}b";
    let mock = Mock::raw(move |request, stream| match request.second_word() {
        "/s/t" => reply(stream, 200, &json!(evil).to_string()),
        "/s/bad" => reply(stream, 500, &json!({ "detail": evil }).to_string()),
        _ => {
            let paths = json!({ format!("/{evil}"): { "post": {} }, "/t": { "post": { "description": evil } } });
            reply(stream, 200, &json!({ "info": { "title": evil, "description": evil }, "paths": paths }).to_string())
        }
    });
    let user = User::new().with("MCPO_BASE_URL", &mock.url).with("NO_COLOR", 1);
    user.write_servers(json!({ "s": {} }));
    for line in [
        "servers",
        "show s",
        "tools s",
        "schema s t",
        "call s t",
        "call s bad",
        "call s t --json",
        "invoke mcpo_list_servers",
    ] {
        let shown = on_terminal(&user, &line.split(' ').collect::<Vec<_>>());
        assert!(
            shown.contains("\\u009b") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{7f}', '\u{202e}']),
            "{line}: {shown:?}"
        );
    }
}

#[test]
fn add_and_remove_need_the_grant() {
    let user = User::new();
    let refused = user.run(&["add", "a", "--", "x"]);
    assert!(refused.code == 1 && refused.stderr.contains("--grant unsandboxed-exec") && !user.config_path().exists());
    user.run(&["--grant", "unsandboxed-exec", "add", "a", "--env", "K=v=w", "--", "npx", "-y", "--json"]);
    user.run(&[
        "add",
        "b",
        "--url",
        "https://wiki.example/sse",
        "--header",
        "X-Key: v=",
        "--grant",
        "unsandboxed-exec",
    ]);
    let expected = json!({
        "a": { "command": "npx", "args": ["-y", "--json"], "env": { "K": "v=w" } },
        "b": { "type": "sse", "url": "https://wiki.example/sse", "headers": { "X-Key": "v=" } },
    });
    assert_eq!(user.servers(), expected);
    assert_has(&user.granted().run(&["remove", "a"]).stdout, "Removed a");
}

#[test]
fn definitions_and_completions() {
    let user = User::bare();
    let definitions = |user: &User, format| {
        serde_json::from_str::<Value>(&user.run(&["definitions", "--format", format]).stdout).unwrap()
    };
    let [openai, anthropic, mcp] = ["openai", "anthropic", "mcp"].map(|format| definitions(&user, format));
    assert_eq!(openai[0]["function"]["parameters"]["required"], json!(["query"]));
    assert!(
        anthropic[0]["input_schema"] == mcp[0]["inputSchema"]
            && mcp[0]["inputSchema"] == openai[0]["function"]["parameters"]
    );
    assert_eq!((mcp.as_array().unwrap().len(), definitions(&user.granted(), "mcp").as_array().unwrap().len()), (9, 14));
    assert_has(&user.run(&["completions", "bash"]).stdout, "--base-url");
}

#[test]
fn doctor_proves_the_key_of_an_outside_gateway_without_running_a_tool() {
    let mcpo = Mcpo::of(json!({ "fx": fixture(&[]) }), &["--api-key", "right"]);
    let healthy = mcpo.user.with("MCPO_API_KEY", "right").run(&["doctor"]);
    assert_eq!(healthy.code, 0, "{healthy:?}");
    assert_has(&healthy.stdout, "ok       key: accepted");

    mcpo.user.write_servers(json!({ "fx": fixture(&[]), "bad": { "type": "http", "url": "http://127.0.0.1:1" } }));
    let sick = mcpo.user.with("MCPO_API_KEY", "wrong").with("MCPO_PYTHON", python()).run(&["doctor"]);
    assert_eq!(sick.code, 1);
    for line in [
        "ok       runtime: mcpo 0.0.20 starts",
        "failed   config:",
        "failed   key:",
        "fix: Set MCPO_API_KEY",
        "failed   server bad: not_mounted",
    ] {
        assert_has(&sick.stdout, line);
    }
    assert_has(&User::bare().run(&["doctor"]).stdout, "fix: Run `mcpo-tools up`");
}

#[test]
fn hints_name_commands_but_leave_a_servers_own_names_alone() {
    let schema =
        json!({ "properties": { "timeout_seconds": { "type": "number" }, "wait_seconds": { "type": "number" } } });
    let spec = spec([("mcpo_call_tool", schema)]).to_string();
    let mock = Mock::raw(move |request, stream| match request.second_word() {
        "/s/openapi.json" => reply(stream, 200, &spec),
        _ => reply(stream, 404, r#"{"detail":"Not Found"}"#),
    });
    let hint = |arguments| mock.user().run(arguments).stderr;
    assert_has(
        &hint(&["call", "s", "mcpo_call_tool", "other=1"]),
        "hint: Call it as mcpo_call_tool(timeout_seconds?: number, wait_seconds?: number)",
    );
    assert_has(&hint(&["call", "s", "mcpo_call_tol"]), "hint: Did you mean mcpo_call_tool? `mcpo-tools search`");
}
