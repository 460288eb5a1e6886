//! Which project a caller has, and where its instance starts.

use std::fs;

use serde_json::{Value, json};

use super::{client_in, client_with_roots, eval_in, gave, server, user_with, wrapped_gave};
use crate::support::{User, assert_has, client::Client, each, up::Up};

const CWD: &str = "os.getcwd()";
const PID: &str = "os.getpid()";

fn ask_for_roots(client: &mut Client) -> Value {
    client.call("ask", json!({ "method": "roots/list" })).1["body"]["result"]["roots"].take()
}

#[test]
fn per_folder_gives_each_project_an_instance_and_the_rest_the_folder_of_up() {
    let user = user_with(json!({ "per": "folder" }));
    let up = Up::start(&user);
    assert_eq!(user.invoke("mcpo_list_servers", json!({ "probe_openapi": false }))["servers"][0]["per"], "folder");
    assert_eq!([eval_in(&user, "a", CWD), eval_in(&user, "b", CWD)], [user.folder("a"), user.folder("b")]);
    let mut client = client_with_roots(&user, &["a", "b"]);
    assert_eq!(gave(&mut client, PID), eval_in(&user, "a", PID));
    assert!(ask_for_roots(&mut client).as_array().is_none_or(Vec::is_empty));

    let at_home = user.with("HOME", user.folder("me"));
    assert_eq!(eval_in(&at_home, "me", CWD), user.folder(""));
    assert_has(&up.post("fx/try", &[], &json!({ "code": PID }).to_string()).body, &eval_in(&at_home, "me", PID));
}

#[test]
fn with_no_per_an_explicit_up_has_one_instance_in_its_folder() {
    let user = user_with(json!({}));
    let _up = Up::start(&user);
    assert_eq!(eval_in(&user, "a", CWD), user.folder(""));
    assert_eq!(gave(&mut client_in(&user, "b"), PID), eval_in(&user, "a", PID));
}

#[test]
fn with_no_per_a_clients_gateway_keeps_projects_apart() {
    let user = user_with(json!({}));
    let mut first = client_in(&user, "a");
    gave(&mut first, "open('notes.txt', 'w').write('a')");
    gave(&mut client_in(&user, "b"), "open('notes.txt', 'w').write('b')");
    assert_eq!(["a/notes.txt", "b/notes.txt"].map(|name| fs::read_to_string(user.path(name)).unwrap()), ["a", "b"]);
    assert_eq!(eval_in(&user, "b", "open('notes.txt').read()"), "b");

    let at_home = user.with("HOME", user.folder("me"));
    assert_eq!(eval_in(&at_home, "me", "os.listdir()"), "[]");
    assert!(eval_in(&at_home, "me", CWD).starts_with(&user.folder("home")));
    user.run(&["down"]);
}

#[test]
fn per_all_or_a_cwd_keeps_one_instance_which_is_in_no_clients_folder() {
    let user = user_with(json!({}));
    let mut first = client_in(&user, "a");
    for (keys, place) in [(json!({ "per": "all" }), "home"), (json!({ "cwd": user.folder("data") }), "data")] {
        user.write_servers(json!({ "fx": server(keys) }));
        assert_eq!(gave(&mut first, PID), eval_in(&user, "b", PID));
        assert!(gave(&mut first, CWD).starts_with(&user.folder(place)));
    }
    user.run(&["down"]);
}

#[test]
fn a_working_folder_counts_as_the_nearest_repository_or_listed_project_below_the_home_folder() {
    let user = User::new();
    let user = user.with("HOME", user.folder("me"));
    for repository in ["me", "me/shop", "me/listed/vendor", "me/.dotfiles"] {
        user.folder(&format!("{repository}/.git"));
    }
    user.save("me/worktree/.git", "gitdir: elsewhere");
    let projects = ["me", "me/listed", "me/shop/web"].map(|folder| (user.folder(folder), json!({})));
    let servers = json!({ "fx": server(json!({ "per": "folder" })) });
    user.write_config(json!({ "mcpServers": servers, "projects": Value::from_iter(projects) }));
    let _up = Up::start(&user);
    for (folder, project) in [
        ("me/shop/src/deep", "me/shop"),
        ("me/shop/web/css", "me/shop/web"),
        ("me/listed/src", "me/listed"),
        ("me/listed/vendor/src", "me/listed/vendor"),
        ("me/worktree/src", "me/worktree"),
        ("me/loose/notes", "me/loose/notes"),
        ("me/.dotfiles/vim", "me/.dotfiles"),
        ("me/.cache/editor", ""),
    ] {
        assert_eq!(eval_in(&user, folder, CWD), user.folder(project), "{folder}");
    }
    let named = user.with("MCPO_PROJECT", user.folder("me/shop/src"));
    assert_eq!(eval_in(&named, "me/shop", CWD), user.folder("me/shop/src"));
}

#[test]
fn a_projects_own_server_opens_its_files_there_from_any_folder_below() {
    let user = User::new();
    let _up = Up::start(&user);
    let mut relative = server(json!({}));
    relative["args"].as_array_mut().unwrap().push("./shop.db".into());
    for entry in [server(json!({})), relative, server(json!({ "per": "project" })), server(json!({ "per": "folder" }))]
    {
        let own = json!({ "mcpServers": { "fx": entry } });
        user.write_config(json!({ "mcpServers": {}, "projects": { user.folder("shop"): own } }));
        assert_eq!(eval_in(&user, "shop/src", CWD), user.folder("shop"));
        assert_eq!(gave(&mut client_with_roots(&user, &["shop/src"]), CWD), user.folder("shop"));
    }
}

#[test]
fn further_roots_are_passed_on_and_part_the_instances() {
    let user = user_with(json!({ "per": "project" }));
    let _up = Up::start(&user);
    let mut wide = client_with_roots(&user, &["a", "b"]);
    let mut narrow = client_with_roots(&user, &["a"]);
    assert_eq!(each(&ask_for_roots(&mut wide), "uri"), wide.roots);
    assert_eq!(each(&ask_for_roots(&mut narrow), "uri"), narrow.roots);
    assert_eq!(gave(&mut client_with_roots(&user, &["a", "b"]), PID), gave(&mut wide, PID));
}

#[test]
fn the_rules_of_a_further_roots_project_apply_too() {
    let user = User::new();
    let servers = json!({ "fx": server(json!({})), "off": server(json!({})) });
    let b = json!({
        "mcpServers": { "own": server(json!({})) },
        "disabledServers": ["off"],
        "rules": { "fx": { "disabledTools": ["mirror"] } },
    });
    user.write_config(json!({ "mcpServers": servers, "projects": { user.folder("b"): b } }));
    let _up = Up::start(&user);
    let call = |client: &mut Client, server: &str| {
        client.invoke("mcpo_call_tool", json!({ "server_name": server, "tool_name": "mirror" }))
    };
    let mut narrow = client_with_roots(&user, &["a"]);
    let mut wide = client_with_roots(&user, &["a", "b/src"]);
    for server in ["fx", "off"] {
        assert_eq!(call(&mut narrow, server)["status_code"], 200);
        assert_eq!(call(&mut wide, server)["error"], "tool_not_allowed");
    }
    assert_eq!(call(&mut wide, "own")["error"], "server_not_found");

    let (mut wrapped, _) = Client::greeted(&mut user.command(&["serve", "--server", "fx"]), json!({ "roots": {} }));
    wrapped.roots = wide.roots.clone();
    assert_has(&wrapped.request("tools/call", json!({ "name": "mirror" }))["error"], "no such tool");
    assert_eq!(wrapped_gave(&mut wrapped, "1"), "1");
}

#[test]
fn a_wrapped_server_per_client_starts_where_it_does_under_serve() {
    let user = user_with(json!({ "per": "client" }));
    let _up = Up::start(&user);
    user.folder("shop/.git");
    let wrap = |capabilities| {
        let mut command = user.command(&["serve", "--server", "fx"]);
        Client::greeted(command.current_dir(user.folder("shop/src")), capabilities).0
    };
    let mut rooted = wrap(json!({ "roots": {} }));
    rooted.roots = vec![format!("file://{}", user.folder("a"))];
    assert_eq!(wrapped_gave(&mut rooted, CWD), user.folder("a"));
    assert_eq!(gave(&mut client_with_roots(&user, &["a"]), CWD), user.folder("a"));

    assert_eq!(wrapped_gave(&mut wrap(json!({})), CWD), user.folder("shop"));
    assert_eq!(gave(&mut client_in(&user, "shop/src"), CWD), user.folder("shop"));
}
