//! How servers are started, and whether that worked.

use serde_json::{Value, json};

use super::fake::{Fake, not_found, reply, spec};
use crate::{
    launch::{check_load, plan, plan_as_json},
    seam::{Engine, Load, McpoSetup, Program, Remote, Runner, Setup},
};

fn config() -> Vec<u8> {
    let local = json!({ "cmd": "x", "env": { "A": "${TOKEN}" }, "cwd": "here", "notes": "ignored" });
    let servers = json!({
        "local": local,
        "off": { "command": "x", "enabled": false },
        "remote": { "url": "http://127.0.0.1:1/sse" },
        "unset": { "command": "${NONE}" },
    });
    format!("// mine\n{}", json!({ "mcpServers": servers })).into()
}

fn environment() -> [(String, String); 1] {
    [("TOKEN".into(), "hunter2".into())]
}

#[test]
fn a_plan_has_each_enabled_server_with_only_what_decides_how_it_runs() {
    let launches = plan(config(), &environment(), Engine::Mcpo).unwrap();
    let names: Vec<_> = launches.iter().map(|launch| &launch.name).collect();
    assert_eq!(names, ["local", "remote", "unset"]);
    let config = r#"{"mcpServers":{"local":{"env":{"A":"hunter2"},"command":"x"}}}"#.into();
    let runner = Runner::Mcpo(McpoSetup { config, local: true });
    let expected = Setup { runner, cwd: Some("here".into()), secrets: vec!["hunter2".into()], disabled_tools: vec![] };
    assert_eq!(launches[0].setup, Ok(expected));
    assert!(matches!(launches[1].setup.as_ref().unwrap().runner, Runner::Mcpo(McpoSetup { local: false, .. })));
    assert!(launches[2].setup.as_ref().unwrap_err().contains("\"NONE\""));
    assert!(plan(b"{ oops".into(), &[], Engine::Mcpo).unwrap_err().ends_with("line 1, column 3"));
}

#[test]
fn the_built_in_engine_is_told_the_program_or_the_address() {
    let launches = plan(config(), &environment(), Engine::Builtin).unwrap();
    let runners: Vec<_> = launches.into_iter().filter_map(|launch| Some(launch.setup.ok()?.runner)).collect();
    let program = Program { command: "x".into(), args: vec![], env: vec![("A".into(), "hunter2".into())] };
    let remote = Remote { url: "http://127.0.0.1:1/sse".into(), headers: vec![], sse_first: true };
    assert_eq!(runners, [Runner::Program(program), Runner::Remote(remote)]);
}

#[test]
fn other_hosts_get_the_plan_as_json() {
    let plan: Value = serde_json::from_str(&plan_as_json(config(), &environment())).unwrap();
    let off = r#"{"name":"off","disabled":true,"entry":{"command":"x"},"cwd":null,"secrets":[],"error":null}"#;
    assert_eq!(plan["servers"][1].to_string(), off);
    assert!(plan["servers"][3]["entry"] == json!({}) && plan["servers"][3]["error"].is_string());
}

#[test]
fn a_server_that_introduced_itself_has_no_tools_and_any_other_has_failed() {
    let load = |title: &str, description: &str| {
        let info = json!({ "title": title, "version": "1.0", "description": description });
        let fake = Fake::default().gateway(move |_, _| reply(200, json!({ "info": info, "paths": {} })));
        check_load(&fake.context(), "s")
    };
    assert_eq!(load("s", "s MCP Server\n\n- [back to tool list](/docs)"), Load::Failed);
    assert_eq!(load("own", "own MCP Server"), Load::NoTools);
    assert_eq!(load("s", "s MCP Server"), Load::NoTools);
    assert_eq!(check_load(&Fake::default().gateway(|_, _| spec()).context(), "s"), Load::HasTools);
    assert_eq!(check_load(&Fake::default().gateway(|_, _| not_found()).context(), "s"), Load::Failed);
}
