//! Gateways that misbehave, and input past the limits.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::support::{
    BINARY, Ran, User, assert_has,
    mock::{Mock, reply, spec},
};

fn call(user: &User) -> Value {
    user.invoke("mcpo_call_tool", json!({ "server_name": "s", "tool_name": "t", "timeout_seconds": 30 }))
}

#[test]
fn a_dripping_reply_meets_the_deadline() {
    let mock = Mock::raw(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            stream.write_all(b" ")?;
            sleep(Duration::from_millis(20));
        }
    });
    let result =
        mock.user().invoke("mcpo_call_tool", json!({ "server_name": "s", "tool_name": "t", "timeout_seconds": 0.5 }));
    assert_eq!((&result["error"], &result["timed_out"], mock.posts()), (&json!("http_error"), &json!(true), 1));
}

#[test]
fn a_flood_is_too_large_even_under_a_cap_on_memory() {
    for head in ["", "content-length: 67108865\r\n"] {
        let mock = Mock::raw(move |_, stream| {
            write!(stream, "HTTP/1.1 200 OK\r\n{head}\r\n")?;
            loop {
                stream.write_all(&[b'a'; 1 << 16])?;
            }
        });
        let script = r#"ulimit -v 1500000; exec "$0" call s t --json"#;
        let ran = Ran::from(mock.user().program("sh").args(["-c", script, BINARY]).output().unwrap());
        assert_has(&format!("{ran:?}"), "too_large");
    }
}

#[test]
fn a_broken_exchange_is_reported_and_never_sent_again() {
    for partial in [
        "",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n[1",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\n[1\r\n",
        "SSH-2.0\r\n",
    ] {
        let mock = Mock::raw(move |_, stream| stream.write_all(partial.as_bytes()));
        let result = call(&mock.user());
        assert_eq!((&result["error"], mock.posts()), (&json!("http_error"), 1), "{partial}");
        assert_has(&result["hint"], "may have run");
    }
}

#[test]
fn a_redirect_is_not_followed_so_the_key_stays_home() {
    let elsewhere = Mock::always(200, "{}");
    let location = elsewhere.url.clone();
    let mock = Mock::raw(move |_, stream| {
        write!(stream, "HTTP/1.1 307 X\r\nlocation: {location}\r\ncontent-length: 0\r\n\r\n")
    });
    let user = mock.user().with("MCPO_API_KEY", "k");
    assert_has(&call(&user)["message"], "redirects");
    assert_eq!(user.invoke("mcpo_list_tools", json!({ "server_name": "s" }))["status_code"], 307);
    assert!(elsewhere.requests().is_empty());
    assert!(mock.requests().iter().all(|request| request.head.contains("authorization: Bearer k\r\n")));
}

#[test]
fn numbers_and_key_order_pass_through_both_ways() {
    let exact = r#"{"z":12345678901234567890123456789,"a":1.10,"e":1E400,"m":-0}"#;
    let mock = Mock::raw(|request, stream| reply(stream, 200, &request.body));
    let parameters =
        format!(r#"{{"server_name": "s", "tool_name": "t", "arguments_json": {}}}"#, exact.replace(',', ",\n "));
    let ran = mock.user().run(&["invoke", "mcpo_call_tool", &parameters]);
    assert_eq!(ran.stdout, format!("{{\"status_code\":200,\"body\":{exact}}}\n"));
}

#[test]
fn input_past_a_limit_is_too_large() {
    let nested = |levels: usize| r#"{"a":"#.repeat(levels) + "0" + &"}".repeat(levels);
    let mock = Mock::always(200, nested(100_000));
    let user = mock.user().with("MCPO_CONFIG_PATH", "config.json");
    assert!(user.call("s", "t", nested(128).into())["body"].is_string());
    for text in [nested(129), nested(100_000), format!(r#"{{"a":"{}"}}"#, "x".repeat(16 << 20))] {
        assert_eq!(user.call("s", "t", text.clone().into())["error"], "too_large");
        assert_eq!(user.upsert("s", text.clone().into())["error"], "too_large");
        fs::write(user.config_path(), &text).unwrap();
        assert_eq!(user.invoke("mcpo_list_servers", json!({}))["error"], "too_large");
        fs::remove_file(user.config_path()).unwrap();
    }
    assert_eq!(mock.posts(), 1);
    let dotted = format!("{}c=1{}", format!("{}b={{", "b.".repeat(75)).repeat(70), "}".repeat(70));
    assert_eq!(user.granted().invoke("mcpo_import_servers", json!({ "config_text": dotted }))["error"], "too_large");
    assert_eq!(mock.user().invoke("mcpo_list_tools", json!({ "server_name": "s" }))["error"], "no_paths_in_openapi");
}

#[test]
fn a_query_counts_to_its_last_word_or_is_refused() {
    let mock = Mock::always(200, spec([("zebra", json!({})), ("other", json!({}))]));
    let search = |query: &str| mock.user().invoke("mcpo_search_tools", json!({ "server_name": "s", "query": query }));
    let longest = ('一'..).take(1994).collect::<String>() + " zebra";
    let found = search(&longest);
    assert_eq!((&found["total"], &found["results"][0]["tool"]), (&json!(1), &json!("zebra")));
    assert_eq!(search(&format!("{longest}s"))["error"], "too_large");
}

#[test]
fn references_that_double_get_an_answer_from_every_tool() {
    let reference = |level: usize| json!({ "$ref": format!("#/components/schemas/{level}") });
    let names: Vec<_> = (0..300).map(|index| format!("t{index}")).collect();
    let mut document = spec(names.iter().map(|name| (name.as_str(), reference(0))));
    let level = |level: usize| {
        (level.to_string(), json!({ "properties": { "a": reference(level + 1), "b": reference(level + 1) } }))
    };
    document["components"]["schemas"] = (0..200).map(level).collect();
    let mock = Mock::always(200, document);
    let user = mock.user();
    assert_eq!(
        user.invoke("mcpo_list_tools", json!({ "server_name": "s" }))["tools"][0]["request_schema"]["_truncated"],
        true
    );
    assert_eq!(
        user.invoke("mcpo_get_tool_schema", json!({ "server_name": "s", "tool_name": "t9" }))["request_schema"]["_truncated"],
        true
    );
    assert_eq!(user.invoke("mcpo_search_tools", json!({ "server_name": "s", "query": "" }))["total"], 300);
    assert_eq!(user.call("s", "t0", json!({ "a": { "b": {} } }))["status_code"], 200);
}

#[test]
fn https_trusts_the_systems_certificates_and_no_others() {
    let (url, authority) = crate::support::tls::serve(|_, stream| reply(stream, 200, "7"));
    let user = User::of(&url);
    assert_has(&call(&user)["message"], "certificate is not trusted");
    fs::write(user.path("ca.pem"), authority).unwrap();
    assert_eq!(call(&user.with("SSL_CERT_FILE", user.path("ca.pem").display()))["body"], 7);
}

#[test]
fn a_damaged_or_unusable_cache_of_compiled_code_changes_nothing() {
    let user = User::new().with("MCPO_TOOLS_HOME", "own");
    let expected = user.invoke("mcpo_list_servers", json!({}));
    let cached = fs::read_dir(user.path("own/compiled")).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&cached).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 8..whole.len() / 2].fill(0xcc);
    fs::write(&cached, damaged).unwrap();
    assert_eq!(user.invoke("mcpo_list_servers", json!({})), expected);
    assert!(fs::read(&cached).unwrap() == whole);

    // Code that others can write is never loaded, so this run replaces it.
    fs::set_permissions(&cached, fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!(user.invoke("mcpo_list_servers", json!({})), expected);
    assert_eq!(crate::support::mode(&cached), 0o600);
    assert_eq!(user.with("MCPO_TOOLS_HOME", "/dev/null/x").invoke("mcpo_list_servers", json!({})), expected);
}
