//! The Rust API, and what one long-lived handle caches.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcpo_tools::{McpoTools, Privilege, Settings};
use serde_json::{Value, json};

use crate::support::{
    User, eventually,
    mcpo::Mcpo,
    mock::{Mock, reply, spec},
    relay::Relay,
};

async fn handle(user: &User, url: &str) -> McpoTools {
    let mut settings = Settings::default();
    settings.home = Some(user.path("home"));
    settings.config_path = Some(user.config_path());
    settings.base_url = Some(url.into());
    settings.edit_wait = Some(Duration::ZERO);
    McpoTools::new(settings).await.unwrap()
}

async fn call(tools: &McpoTools, tool: &str, arguments: Value) -> Value {
    let parameters = json!({ "server_name": "fx", "tool_name": tool, "arguments_json": arguments });
    serde_json::from_str(tools.invoke("mcpo_call_tool", &parameters.to_string(), Privilege::None).await.as_json())
        .unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn one_handle_serves_many_tasks_each_with_its_own_privilege() {
    let mcpo = Mcpo::standard();
    let tools = handle(&mcpo.user, &mcpo.url).await;
    let tasks = (0..200).map(|index| {
        let tools = tools.clone();
        tokio::spawn(async move {
            assert_eq!(call(&tools, "echo", json!({ "text": format!("n{index}") })).await["body"], format!("n{index}"))
        })
    });
    for task in tasks.collect::<Vec<_>>() {
        task.await.unwrap();
    }
    let upsert = r#"{"server_name": "new", "server_config_json": {"command": "x"}}"#;
    let (granted, refused) = tokio::join!(
        tools.invoke("mcpo_upsert_server", upsert, Privilege::UnsandboxedExec),
        tools.invoke("mcpo_upsert_server", upsert, Privilege::None),
    );
    assert_eq!((granted.is_failure(), refused.error_code()), (false, Some("forbidden")));
}

#[tokio::test]
async fn a_call_works_around_the_moment_that_mcpo_closes_idle_connections() {
    let mcpo = Mcpo::standard();
    let relay = Relay::to(&mcpo.url);
    let tools = handle(&mcpo.user, &relay.url).await;
    for runs in 1..=3 {
        // The wait blocks the runtime, so the pool still has the connections that mcpo has closed.
        eventually("mcpo closes its idle connections", || relay.open_connections() == 0);
        // With no arguments to check, the first request is the POST, which may not be sent twice.
        assert_eq!(call(&tools, "about", json!({})).await["body"]["runs"], runs - 1);
        assert_eq!(call(&tools, "rows", json!({ "count": 0 })).await["status_code"], 200);
        assert_eq!(call(&tools, "about", json!({})).await["body"]["runs"], runs);
    }
}

#[tokio::test]
async fn a_spec_is_cached_but_never_the_ground_for_a_refusal() {
    let with =
        |tool: &str, name: &str| spec([(tool, json!({ "properties": { name: { "type": "string" } } }))]).to_string();
    let current = Arc::new(Mutex::new(with("t", "old")));
    let served = current.clone();
    let mock = Mock::raw(move |request, stream| {
        reply(stream, 200, &if request.is_post() { "0".into() } else { served.lock().unwrap().clone() })
    });
    let user = User::new();
    user.write_servers(json!({ "fx": {} }));
    let tools = handle(&user, &mock.url).await;
    let gets = || mock.requests().len() - mock.posts();

    tokio::join!(call(&tools, "t", json!({ "old": "" })), call(&tools, "t", json!({ "old": "" })));
    assert_eq!((gets(), mock.posts()), (1, 2));

    *current.lock().unwrap() = with("t", "new");
    assert_eq!(call(&tools, "t", json!({ "new": "" })).await["status_code"], 200);
    assert_eq!(call(&tools, "absent", json!({ "any": "" })).await["status_code"], 200);

    *current.lock().unwrap() = with("renamed", "new");
    user.write_servers(json!({ "fx": { "edited": true } }));
    let listing = tools.invoke("mcpo_list_tools", r#"{"server_name": "fx"}"#, Privilege::None).await;
    assert!(listing.as_json().contains("renamed"));
}

#[test]
fn a_library_users_serde_json_still_parses_numbers_as_f64() {
    let number: Value = serde_json::from_str("1.10").unwrap();
    assert_eq!((number.to_string(), number), ("1.1".into(), json!(1.1)));
}
