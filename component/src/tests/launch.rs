//! How servers are started, and whether that worked.

use mcpo_tools_shared::Result;
use serde_json::json;

use super::fake::{Fake, not_found, reply, spec};
use crate::{
    internal::{
        Engine, Launch, Load, McpoSetup, Program, Remote, Runner, SecretValues, Setup,
        bindings::exports::mcpo::internal::servers::EnvFile,
    },
    launch::{check_load, plan, setup},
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

fn setups(engine: Engine, env_file: &str) -> Vec<Result<Setup>> {
    let prepare = |launch: Launch| {
        setup(
            &launch.name,
            None,
            &launch.entry.unwrap(),
            &crate::internal::Start {
                environment: environment().into(),
                env_file: EnvFile { content: env_file.into(), is_writable: false },
                inherited: Vec::new(),
                person: None,
                engine,
            },
        )
    };
    plan(config(), &environment()).unwrap().launches.into_iter().map(prepare).collect()
}

#[test]
fn a_plan_has_each_enabled_server_with_only_what_decides_how_it_runs() {
    let launches = plan(config(), &environment()).unwrap().launches;
    let names: Vec<_> = launches.iter().map(|launch| &launch.name).collect();
    assert_eq!(names, ["local", "remote", "unset"]);
    let setups = setups(Engine::Mcpo, "");
    let config = r#"{"mcpServers":{"local":{"env":{"A":"hunter2"},"command":"x"}}}"#.into();
    let runner = Runner::Mcpo(McpoSetup { config, local: true });
    let secrets = SecretValues { named: Vec::new(), in_log: vec!["hunter2".into()], shown_in_results: false };
    let expected = Setup { runner, cwd: Some("here".into()), secrets };
    assert_eq!(setups[0].as_ref().unwrap(), &expected);
    assert!(matches!(setups[1].as_ref().unwrap().runner, Runner::Mcpo(McpoSetup { local: false, .. })));
    assert!(setups[2].as_ref().unwrap_err().message.contains("\"NONE\""));
    assert!(plan(b"{ oops".into(), &[]).unwrap_err().message.ends_with("line 1, column 3"));
}

#[test]
fn an_env_file_fills_variables_and_the_environment_but_env_wins() {
    let runners: Vec<_> =
        setups(Engine::Builtin, "TOKEN=filed\nA=lost").into_iter().flatten().map(|setup| setup.runner).collect();
    let env = vec![("A".into(), "filed".into()), ("TOKEN".into(), "filed".into())];
    assert_eq!(runners[0], Runner::Program(Program { command: "x".into(), args: vec![], env, confinement: None }));
    assert!(matches!(&runners[1], Runner::Remote(Remote { sse_first: true, url, .. }) if url.ends_with("/sse")));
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
