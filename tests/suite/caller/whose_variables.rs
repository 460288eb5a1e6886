//! Where the value of a `${VAR}` comes from, and where it does not go.

use std::{fs, io::Write, path::Path};

use serde_json::json;

use super::{client_in, eval_in, gave, server, user_with, wrapped_gave};
use crate::{
    support::{
        User, assert_has,
        client::Client,
        eventually,
        mcpo::fixture,
        mock::{Mock, mcp_reply},
        up::{Engine, Up, on_both_engines},
    },
    team::add_key,
};

const WHO: &str = "os.environ['WHO']";
const PID: &str = "os.getpid()";

fn naming() -> User {
    user_with(json!({ "env": { "WHO": "${TEAM}" } }))
}

on_both_engines!(a_value_comes_from_the_caller_and_otherwise_from_an_explicit_up);
fn a_value_comes_from_the_caller_and_otherwise_from_an_explicit_up(engine: Engine) {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--tag", "${TEAM}"]) }));
    let _up = engine.up(&user.with("TEAM", "up"));
    let about = |user: &User| user.call("fx", "about", json!({}))["body"].take();
    let standing = about(&user);
    let own = about(&user.with("TEAM", "a \"é\" 100%"));
    assert_eq!([&standing["tag"], &own["tag"]], ["up", "a \"é\" 100%"]);
    assert_eq!(about(&user.with("TEAM", "up"))["pid"], standing["pid"]);
    assert_eq!(about(&user.with("TEAM", "a \"é\" 100%").with("OTHER", 1))["pid"], own["pid"]);
}

#[test]
fn no_client_gets_the_value_of_the_one_that_started_the_gateway() {
    let user = naming();
    let mut first = client_in(&user.with("TEAM", "one"), "a");
    assert_eq!(gave(&mut first, WHO), "one");
    assert_eq!(gave(&mut client_in(&user.with("TEAM", "two"), "a"), WHO), "two");
    assert_eq!(gave(&mut client_in(&user.with("TEAM", "one"), "a"), PID), gave(&mut first, PID));

    let lacking = client_in(&user, "a").call("try", json!({ "code": WHO })).1;
    assert_has(&lacking["message"], "needs the variable");
    user.run(&["down"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_gateway_that_a_client_starts_keeps_only_the_base_list() {
    let user = user_with(json!({}));
    let mut client = client_in(&user.with("CANARY", "yellow").with("TZ", "UTC"), "a");
    // The server, its keeper, the fork server and the gateway.
    for process in &crate::support::up::lineage(gave(&mut client, PID).parse().unwrap())[..4] {
        let environment = String::from_utf8_lossy(&fs::read(format!("/proc/{process}/environ")).unwrap()).into_owned();
        assert!(environment.contains("TZ=UTC") && !environment.contains("CANARY"), "{process}");
    }
    user.run(&["down"]);
}

#[test]
fn an_entry_that_is_for_all_takes_nothing_from_a_caller() {
    let user = user_with(json!({ "env": { "WHO": "${TEAM}" }, "inheritEnv": true, "per": "all" }));
    let _up = Up::start(&user.with("TEAM", "up"));
    let caller = user.with("TEAM", "mine").with("CANARY", "yellow");
    assert_eq!(eval_in(&caller, "a", "[os.environ['WHO'], os.environ.get('CANARY')]"), "['up', None]");
    assert_eq!(eval_in(&caller, "a", PID), eval_in(&user, "b", PID));
}

#[test]
fn a_named_key_and_a_gateway_of_another_home_folder_get_no_value() {
    let remote = Mock::raw(|request, stream| {
        let who = request.head.lines().find_map(|line| line.strip_prefix("x-who: ")).unwrap_or_default();
        mcp_reply(request, stream, "", who)
    });
    let user = User::new();
    user.write_servers(json!({ "fx": { "url": remote.url, "headers": { "x-who": "${TEAM}" } } }));
    let up = Up::start(&user.with("TEAM", "up"));
    let key = user.run(&["key"]).stdout;
    let who = |user: &User, key: &str| {
        let caller = user.with("MCPO_BASE_URL", &up.url).with("MCPO_API_KEY", key.trim()).with("TEAM", "mine");
        caller.call("fx", "whoami", json!({}))["body"].take()
    };
    let named = add_key(&user, "ann", &[]);
    assert_eq!([who(&user, &key), who(&user, &named), who(&User::bare(), &key)], ["mine", "up", "up"]);

    let offer = "x-mcpo-tools-environment: made-up";
    let values = r#"x-mcpo-tools-variables: {"wanted":["TEAM"],"values":{"TEAM":"forged"}}"#;
    let headers = [&*format!("Authorization: Bearer {named}"), offer, values];
    assert_eq!(crate::support::mock::request(&up.url, "POST /fx/whoami", &headers, "{}").body, r#""up""#);
}

#[test]
fn a_base_url_that_asks_for_variables_gets_none() {
    let asking = Mock::raw(|_, stream| {
        let head = "HTTP/1.1 428 X\r\nx-mcpo-tools-variables-wanted: [\"*\"]\r\nconnection: close\r\n";
        write!(stream, "{head}content-length: 2\r\n\r\n{{}}")
    });
    let user = User::of(&asking.url).with("CANARY", "yellow");
    user.call("fx", "mirror", json!({}));
    Client::greeted(&mut user.command(&["serve", "--server", "fx"]), json!({}));
    let requests = asking.requests();
    assert!(requests.len() > 1 && requests.iter().all(|request| !request.head.contains("yellow")));
}

#[test]
fn a_connected_client_is_asked_for_the_variable_that_an_edit_adds() {
    let user = user_with(json!({}));
    let _up = Up::start(&user);
    let caller = user.with("TEAM", "mine").with("FILES", user.folder("files"));
    let mut client = client_in(&caller, "a");
    let (mut wrapped, _) = Client::greeted(&mut caller.command(&["serve", "--server", "fx"]), json!({}));
    assert_eq!(gave(&mut client, PID), wrapped_gave(&mut wrapped, PID));

    user.save("files/.env", "FILED=yes");
    user.write_servers(json!({ "fx": server(json!({ "env": { "WHO": "${TEAM}" }, "envFile": "${FILES}/.env" })) }));
    let code = "os.environ['WHO'] + os.environ['FILED']";
    assert_eq!([wrapped_gave(&mut wrapped, code), gave(&mut client, code)], ["mineyes", "mineyes"]);
}

#[test]
fn restart_starts_the_callers_instance_with_its_values() {
    let user = user_with(json!({ "env": { "WHO": "${TEAM}" }, "per": "folder" }));
    let _up = Up::start(&user);
    assert_has(&user.with("TEAM", "mine").run(&["restart", "fx"]).stdout, "fx: ready");
    assert_eq!(user.with("TEAM", "mine").get_server("fx", 0)["instances"].as_array().unwrap().len(), 1);
}

fn is_in_any_file(folder: &Path, value: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => !path.is_symlink() && is_in_any_file(&path, value),
        false => fs::read(path).is_ok_and(|content| String::from_utf8_lossy(&content).contains(value)),
    })
}

#[test]
fn a_value_is_in_no_log_label_history_or_status() {
    let mut entry = server(json!({ "inheritEnv": ["PASSED"] }));
    entry["args"].as_array_mut().unwrap().push("${TEAM}".into());
    let user = User::new().with("RUST_LOG", "mcpo_tools=trace");
    user.write_servers(json!({ "fx": entry }));
    let mut client = client_in(&user.with("TEAM", "canary-named").with("PASSED", "canary-passed"), "a");
    gave(&mut client, "os.write(2, f\"said {os.sys.argv[2]} {os.environ['PASSED']}\\n\".encode())");
    eventually("it is logged", || user.run(&["logs", "fx"]).stdout.contains("said"));
    for command in [&["servers"][..], &["show", "fx"], &["doctor"], &["history"], &["logs", "fx"]] {
        let ran = user.run(command);
        assert!(!format!("{ran:?}").contains("canary-"), "{ran:?}");
    }
    user.run(&["down"]);
    assert!(!is_in_any_file(&user.path("home"), "canary-"));
}
