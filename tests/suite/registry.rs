//! The MCP registry, as a loopback server in the shape of its published API.

use std::{fs, io::Write};

use serde_json::{Value, json};

use crate::support::{
    BINARY, Ran, User, assert_has, each,
    mock::{Mock, reply},
};

fn published() -> Vec<Value> {
    let package = |kind, name| json!({ "registryType": kind, "identifier": name, "version": "1.2.0", "transport": { "type": "stdio" } });
    let server = |name, description, key: &str, way| json!({ "name": name, "description": description, "version": "1.2.0", key: [way] });
    let mut npm = package("npm", "@team/notes");
    npm["environmentVariables"] = json!([
        { "name": "NOTES_TOKEN", "description": "Its token", "isRequired": true, "isSecret": true },
        { "name": "LEVEL", "default": "info" },
    ]);
    npm["packageArguments"] = json!([{ "type": "named", "name": "--root", "isRequired": true }, { "type": "positional", "value": "${HOME}" }]);
    let mut oci = package("oci", "images.example/notes:1.2.0");
    oci["environmentVariables"] = json!([{ "name": "MODE", "value": "a" }]);
    oci["runtimeArguments"] = json!([{ "type": "named", "name": "--privileged" }]);
    let key = json!({ "name": "Authorization", "value": "Bearer {key}", "variables": { "key": { "isSecret": true } } });
    let remote = json!({ "type": "streamable-http", "url": "https://{team}.example/mcp", "variables": { "team": {} }, "headers": [key] });
    vec![
        server("example.a/notes-net", "In .NET \u{1b}[2J", "packages", package("nuget", "Notes")),
        server("example.b/notes-docker", "In a container", "packages", oci),
        server("example.c/notes-hosted", "Hosted", "remotes", remote),
        server("example.d/notes-py", "Finds notes that are in markdown", "packages", package("pypi", "notes")),
        server("example.e/notes", "Keeps them", "packages", npm),
    ]
}

/// Two servers a page.
fn registry() -> (Mock, User) {
    let mock = Mock::raw(|request, stream| {
        let url = url::Url::parse(&format!("http://a{}", request.second_word())).unwrap();
        let asked = |key| {
            url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        assert_eq!((url.path(), asked("version").as_str()), ("/mirror/v0.1/servers", "latest"));
        let mut servers = published();
        servers.retain(|server| {
            server["name"].as_str().is_some_and(|name| name.contains(&asked("search")) && *name > *asked("cursor"))
        });
        let next = servers.get(2).map(|_| servers[1]["name"].clone());
        let page: Value = servers.iter().take(2).map(|server| json!({ "server": server, "_meta": {} })).collect();
        reply(stream, 200, &json!({ "servers": page, "metadata": { "nextCursor": next } }).to_string())
    });
    let user = User::new().granted().with("MCPO_REGISTRY_URL", format!("{}/mirror/", mock.url));
    (mock, user)
}

fn search(user: &User, query: &str) -> Value {
    user.invoke("mcpo_search_registry", json!({ "query": query }))
}

#[test]
fn every_page_is_ranked_and_each_kind_becomes_a_pinned_entry() {
    let (mock, user) = registry();
    let keyed = user.with("MCPO_BASE_URL", &mock.url).with("MCPO_API_KEY", "the-gateways-key");
    let found = search(&keyed, "an MCP server for markdown notes");
    assert_eq!((&found["total"], &found["results"][0]["name"]), (&json!(5), &json!("example.d/notes-py")));
    assert!(mock.requests().iter().all(|request| !request.head.contains("the-gateways-key")));

    let hit = |name| search(&user, name)["results"][0].take();
    assert_eq!(hit("example.d/notes-py")["server_config"], json!({ "command": "uvx", "args": ["notes==1.2.0"] }));
    assert_has(&hit("example.a/notes-net")["unsupported"], "nuget");
    let docker = hit("example.b/notes-docker");
    assert_eq!(
        docker["server_config"]["args"],
        json!(["run", "-i", "--rm", "-e", "MODE", "images.example/notes:1.2.0"])
    );
    assert_eq!(docker["omitted_flags"], "--privileged");
    let hosted = hit("example.c/notes-hosted");
    assert_eq!(hosted["server_config"]["headers"], json!({ "Authorization": "Bearer ${KEY}" }));
    assert_eq!(each(&hosted["needs"], "name"), ["TEAM", "KEY"]);
    let npm = hit("example.e/notes");
    assert_eq!(npm["server_config"]["args"], json!(["-y", "@team/notes@1.2.0", "--root", "${ROOT}", "$${HOME}"]));
    assert_eq!(npm["needs"][0], json!({ "name": "NOTES_TOKEN", "description": "Its token", "secret": true }));
    assert_eq!(user.upsert("n", npm["server_config"].clone())["changes"], json!([]));

    let shown = user.run(&["find", "notes"]).stdout;
    assert!(shown.contains("example.e/notes 1.2.0") && !shown.contains('\u{1b}'), "{shown}");
    assert_has(&search(&user, "zebra")["hint"], "Nothing matched");
}

#[test]
fn the_gate_and_each_fault_give_a_clear_error() {
    let (mock, user) = registry();
    assert_eq!(search(&user.with("MCPO_PRIVILEGES", ""), "notes")["error"], "forbidden");
    assert!(mock.requests().is_empty());
    for (status, body, words) in
        [(429, "", "too many"), (200, "", "is empty"), (200, "<html>", "no list"), (502, "{}", "502")]
    {
        let failed = search(&user.with("MCPO_REGISTRY_URL", Mock::always(status, body).url), "notes");
        assert_eq!(failed["error"], "registry_error");
        assert_has(&failed["message"], words);
    }
    let silent = Mock::raw(|_, _| Ok(()));
    assert_eq!(search(&user.with("MCPO_REGISTRY_URL", silent.url), "notes")["error"], "http_error");
    let endless = Mock::always(200, json!({ "servers": [], "metadata": { "nextCursor": "again" } }));
    assert_eq!(search(&user.with("MCPO_REGISTRY_URL", &endless.url), "notes")["total"], 0);
}

/// No gateway runs in these tests, so nothing is downloaded.
#[test]
fn add_reads_no_variable_unasked_and_stores_secret_answers_as_secrets() {
    let (_mock, user) = registry();
    let add = ["add", "n", "--from", "example.e/notes"];
    assert_has(&user.with("NOTES_TOKEN", "mine").run(&add).stderr, "added disabled");
    assert_eq!(user.servers()["n"]["disabled"], true);
    assert_has(&user.run(&["add", "n", "--from", "example.e/note"]).stderr, "no server named");

    let expected = |root| {
        let args = json!(["-y", "@team/notes@1.2.0", "--root", root, "$${HOME}"]);
        json!({ "command": "npx", "args": args, "env": { "NOTES_TOKEN": "${secret:n.NOTES_TOKEN}" } })
    };
    user.run(&[&add[..], &["--env", "NOTES_TOKEN=given", "--env", "ROOT=/a\"b"]].concat());
    assert_eq!(user.servers()["n"], expected("/a\"b"));

    let mut terminal = user.program("python3").args(["-c", TYPIST, BINARY]).args(add).spawn().unwrap();
    terminal.stdin.take().unwrap().write_all(b"typed-t0ken\n/c\ny\n").unwrap();
    let shown = Ran::from(terminal.wait_with_output().unwrap()).stdout;
    assert!(shown.contains("Its token") && shown.contains("@team/notes@1.2.0") && !shown.contains("t0ken"), "{shown}");
    assert_eq!(user.servers()["n"], expected("/c"));
    assert_has(&fs::read_to_string(user.path("home/secrets.json")).unwrap(), r#""n.NOTES_TOKEN":"typed-t0ken""#);
}

/// Runs a command at a terminal, and types a line of its stdin after each question.
const TYPIST: &str = "
import os, pty, sys, time
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
while True:
    try:
        shown = os.read(terminal, 9999)
    except OSError:
        break
    sys.stdout.buffer.write(shown)
    if shown.endswith((b'): ', b'] ')):
        time.sleep(1)
        os.write(terminal, sys.stdin.readline().encode())
";

/// As the official one: by parts of names, a hundred a page, and none for a term under three characters.
fn large_registry(is_failing: fn(&str) -> bool) -> User {
    let token = json!({ "type": "named", "name": "-e", "value": "GITHUB_TOKEN={token}", "variables": { "token": { "isSecret": true } } });
    let image =
        json!({ "registryType": "oci", "identifier": "images.example/github:1.0.0", "runtimeArguments": [token] });
    let hosted = json!({ "type": "streamable-http", "url": "https://github.example/mcp" });
    let mut servers = Vec::from_iter((0..3000).map(|number| json!({ "name": format!("io.github.a{number:04}/tool") })));
    servers.extend(["aws-ec2", "aws-s3", "github-stats"].map(|name| json!({ "name": format!("io.github.b/{name}") })));
    servers.push(json!({ "name": "io.github.github/github-mcp-server", "packages": [image], "remotes": [hosted] }));
    let mock = Mock::raw(move |request, stream| {
        let url = url::Url::parse(&format!("http://a{}", request.second_word())).unwrap();
        let [term, cursor] =
            ["search", "cursor"].map(|key| url.query_pairs().find(|(name, _)| name == key).unwrap_or_default().1);
        if term.len() < 3 || is_failing(&cursor) {
            return reply(stream, 422, "{}");
        }
        let matching = servers
            .iter()
            .filter(|server| server["name"].as_str().is_some_and(|name| name.contains(&*term) && *name > *cursor));
        let page: Vec<_> = matching.take(100).map(|server| json!({ "server": server })).collect();
        reply(
            stream,
            200,
            &json!({ "metadata": { "nextCursor": page.get(99).map(|last| &last["server"]["name"]) }, "servers": page })
                .to_string(),
        )
    });
    User::new().granted().with("MCPO_REGISTRY_URL", mock.url)
}

#[test]
fn short_words_rank_and_a_products_own_server_comes_first() {
    let user = large_registry(|_| false);
    for (query, first) in [("aws s3", "b/aws-s3"), ("s3", "b/aws-s3"), ("github", "github/github-mcp-server")] {
        assert_eq!(search(&user, query)["results"][0]["name"], format!("io.github.{first}"));
    }
}

#[test]
fn what_was_read_before_a_failure_is_kept_and_marked() {
    let found = search(&large_registry(|cursor| !cursor.is_empty()), "a00 a01 io.github");
    assert!(found["partial"] == true && found["total"].as_u64() >= Some(200), "{found}");
}

#[test]
fn a_token_among_dockers_arguments_is_a_stored_secret_and_a_remote_can_be_chosen() {
    let user = large_registry(|_| false);
    let add = ["add", "g", "--from", "io.github.github/github-mcp-server"];
    user.run(&[&add[..], &["--env", "GITHUB_TOKEN=t0ken", "--env", "OTHER_KEY=t0ken"]].concat());
    let args = ["run", "-e", "OTHER_KEY", "-i", "--rm", "-e", "GITHUB_TOKEN", "images.example/github:1.0.0"];
    let env = json!({ "GITHUB_TOKEN": "${secret:g.GITHUB_TOKEN}", "OTHER_KEY": "${secret:g.OTHER_KEY}" });
    assert_eq!(user.servers()["g"], json!({ "command": "docker", "args": args, "env": env }));
    user.run(&[&add[..], &["--remote"]].concat());
    assert_eq!(user.servers()["g"]["url"], "https://github.example/mcp");
}
