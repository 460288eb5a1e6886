//! Each error code, and the order in which they are checked.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, mcpo::free_port, mock::Mock};

#[track_caller]
fn fails(user: &User, tool: &str, parameters: Value, code: &str) -> Value {
    let result = user.invoke(tool, parameters);
    assert_eq!((&result["ok"], &result["error"]), (&json!(false), &json!(code)), "{result}");
    assert!(!result["message"].as_str().unwrap().is_empty());
    result
}

fn tool(server: &str, tool: &str) -> Value {
    json!({ "server_name": server, "tool_name": tool })
}

#[test]
fn parameters_are_taken_as_models_send_them() {
    let mock = Mock::always(200, json!({ "paths": { "/t": { "post": {} } } }));
    let loose = json!({ "server_name": "s", "include_schemas": "False", "max_total_chars": "3e3", "max_schema_chars_per_tool": null });
    let listing = mock.user().invoke("mcpo_list_tools", loose);
    assert_eq!(listing["tools"], json!([{ "name": "t", "summary": "", "description": "" }]));

    let user = User::bare();
    assert_has(&fails(&user, "mcpo_list_tool", json!({}), "unknown_tool")["hint"], "mcpo_list_tools");
    for (parameters, named) in [
        (json!({}), "server_name"),
        (json!({ "server_name": 5 }), "server_name"),
        (json!({ "server_name": "s", "max_total_chars": -1 }), "max_total_chars"),
        (json!({ "server_name": "s", "include_schemas": "maybe" }), "include_schemas"),
        (json!({ "server_name": "s", "colour": true }), "colour"),
        (json!(["s"]), "object"),
    ] {
        assert_has(&fails(&user, "mcpo_list_tools", parameters, "invalid_parameters")["message"], named);
    }
}

#[test]
fn upsert_errors_leave_the_file_alone() {
    let user = User::new();
    fs::write(user.config_path(), "{\n  \"mcpServers\": {\n    oops").unwrap();
    let upsert = |user: &User, name, entry, code| {
        fails(user, "mcpo_upsert_server", json!({ "server_name": name, "server_config_json": entry }), code)
    };
    upsert(&user, "../x", "{", "forbidden");
    upsert(&User::of("http://127.0.0.1:1").granted(), "../x", "{", "no_config");
    let user = user.granted();
    upsert(&user, "a b", "{", "invalid_server_name");
    upsert(&user, "a", "{", "invalid_json");
    upsert(&user, "a", "[]", "server_config_must_be_object");
    upsert(&user, "a", "{}", "invalid_server_config");
    let broken = upsert(&user, "a", r#"{"command": "x"}"#, "existing_config_invalid_json");
    assert_eq!((&broken["line"], &broken["column"]), (&json!(3), &json!(5)));
    assert_eq!(fs::read_to_string(user.config_path()).unwrap(), "{\n  \"mcpServers\": {\n    oops");
}

#[test]
fn remove_import_and_get_server_errors() {
    let user = User::new();
    let named = |name| json!({ "server_name": name });
    let import = |user: &User, text, code| fails(user, "mcpo_import_servers", json!({ "config_text": text }), code);
    fails(&user, "mcpo_remove_server", named("a"), "forbidden");
    import(&user, "", "forbidden");
    let user = user.granted();
    let pathless = User::of("http://127.0.0.1:1").granted();
    fails(&pathless, "mcpo_remove_server", named("a"), "no_config");
    import(&pathless, "", "no_config");
    fails(&user, "mcpo_remove_server", named("a/b"), "invalid_server_name");
    fails(&user, "mcpo_get_server", named("a/b"), "invalid_server_name");
    fails(&user, "mcpo_remove_server", named("a"), "config_missing");

    fs::write(user.config_path(), "[").unwrap();
    fails(&user, "mcpo_remove_server", named("a"), "config_invalid_json");
    fails(&user, "mcpo_get_server", named("a"), "config_invalid_json");
    fails(&user, "mcpo_list_servers", json!({}), "config_invalid_json");
    import(&user, "{", "invalid_json");
    import(&user, "[mcp_servers.a", "invalid_json");
    import(&user, r#"{"theme": "dark"}"#, "no_mcp_servers_in_config");
    import(&user, r#"{"servers": {"a": {"command": "x"}}}"#, "existing_config_invalid_json");

    fs::write(user.config_path(), "{}").unwrap();
    fails(&user, "mcpo_remove_server", named("a"), "no_mcp_servers_in_config");
    user.write_servers(json!({ "notes": { "command": "x" } }));
    assert_eq!(fails(&user, "mcpo_remove_server", named("ntoes"), "server_not_found")["candidates"], json!(["notes"]));
    fails(&user, "mcpo_get_server", named("a"), "server_not_found");

    let folder = user.with("MCPO_CONFIG_PATH", user.path("home").display());
    assert_has(&fails(&folder, "mcpo_list_servers", json!({}), "io_error")["message"], "not a file");
    assert_has(&fails(&folder, "mcpo_remove_server", named("a"), "io_error")["message"], "not a file");
}

#[test]
fn spec_errors() {
    let closed = User::of(&format!("http://127.0.0.1:{}", free_port()));
    let mocks = [Mock::always(503, "busy"), Mock::always(200, "<html>"), Mock::always(200, r#"{"paths": {}}"#)];
    for (name, mut parameters, bad_name, no_paths) in [
        ("mcpo_list_tools", json!({ "server_name": "s" }), "bad_request", "no_paths_in_openapi"),
        ("mcpo_search_tools", json!({ "server_name": "s", "query": "" }), "bad_request", "no_paths_in_openapi"),
        ("mcpo_get_tool_schema", tool("s", "t"), "invalid_name", "no_paths"),
    ] {
        let fails = |user: &User, parameters: &Value, code| fails(user, name, parameters.clone(), code);
        fails(&User::new(), &parameters, "mcpo_base_url_not_configured");
        assert!(!fails(&User::of("http://me:hunter2@h"), &parameters, "bad_request").to_string().contains("hunter2"));
        assert_has(&fails(&closed, &parameters, "http_error")["message"], "refused");
        assert_eq!(fails(&mocks[0].user(), &parameters, "openapi_fetch_failed")["status_code"], 503);
        fails(&mocks[1].user(), &parameters, "openapi_not_json");
        fails(&mocks[2].user(), &parameters, no_paths);
        parameters["server_name"] = "..".into();
        fails(&closed, &parameters, bad_name);
    }
}

#[test]
fn a_tool_is_found_by_path_encoding_or_last_segment() {
    let post = json!({ "post": {} });
    let paths = json!({ "/a%20b": post, "/x/only": post, "/x/twin": post, "/y/twin": post, "/health": { "get": {} } });
    let mock = Mock::always(200, json!({ "paths": paths }));
    let user = mock.user();
    assert_eq!(user.invoke("mcpo_get_tool_schema", tool("s", "a b"))["tool"], "a b");
    assert_eq!(user.invoke("mcpo_get_tool_schema", tool("s", "only"))["tool"], "x/only");
    let twins = fails(&user, "mcpo_get_tool_schema", tool("s", "twin"), "tool_not_found");
    assert_eq!(twins["candidates"], json!(["x/twin", "y/twin"]));
    fails(&user, "mcpo_get_tool_schema", tool("s", "health"), "no_post_for_tool");
}

#[test]
fn a_refused_call_sends_nothing() {
    let mock = Mock::always(200, "{}");
    let user = User::new().with("MCPO_BASE_URL", &mock.url).with("MCPO_DENY_TOOLS", "*/wipe");
    user.write_servers(json!({ "s": { "command": "x" } }));
    let call = |server, tool, arguments, timeout: Value, code| {
        let parameters = json!({ "server_name": server, "tool_name": tool, "arguments_json": arguments, "timeout_seconds": timeout });
        fails(&user, "mcpo_call_tool", parameters, code);
    };
    fails(&User::new(), "mcpo_call_tool", tool("s", "t"), "mcpo_base_url_not_configured");
    for (server, tool) in [("s?", "t"), ("s", "../t"), ("s", "a//b"), ("s", "t\n"), ("", "t")] {
        call(server, tool, "{", json!(0), "invalid_name");
    }
    call("s", "t", "{", json!(0), "invalid_arguments_json");
    call("s", "t", r#"{"lone": "\ud800"}"#, json!(0), "invalid_arguments_json");
    call("s", "t", "[]", json!(0), "arguments_must_be_object");
    for timeout in [json!(0), json!(-1), json!("NaN")] {
        call("gone", "wipe", "{}", timeout, "bad_request");
    }
    call("gone", "wipe", "{}", json!(1), "tool_not_allowed");
    call("gone", "t", "{}", json!(1), "server_not_found");
    assert!(mock.requests().is_empty());

    assert_eq!(
        user.invoke("mcpo_call_tool", json!({ "server_name": "s", "tool_name": "t", "timeout_seconds": 1e300 }))["status_code"],
        200
    );
    let closed = User::of(&format!("http://127.0.0.1:{}", free_port()));
    assert!(fails(&closed, "mcpo_call_tool", tool("s", "t"), "http_error").get("timed_out").is_none());
}
