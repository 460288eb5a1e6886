//! Listing, describing and searching.

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, chars, each,
    mcpo::{Mcpo, fixture},
    mock::{Mock, reply, spec},
};

fn happy_path(user: &User) {
    let server = &user.invoke("mcpo_list_servers", json!({}))["servers"][0];
    assert_eq!(
        (&server["state"], &server["api_title"], &server["tool_count"]),
        (&json!("ready"), &json!("fixture"), &json!(11))
    );
    let listing = user.invoke("mcpo_list_tools", json!({ "server_name": "fx" }));
    assert_eq!((&listing["tools"][0]["name"], &listing["truncated"]), (&json!("echo"), &json!(false)));
    assert!(!listing.to_string().contains("$ref") && !listing.to_string().contains("\"title\""));
    let schema = user.invoke("mcpo_get_tool_schema", json!({ "server_name": "fx", "tool_name": "edit" }));
    assert_eq!(schema["request_schema"]["properties"]["edits"]["items"]["required"], json!(["old_text"]));
    assert_eq!(
        user.call("fx", "echo", json!({ "text": "hé", "times": 2 })),
        json!({ "status_code": 200, "body": "héhé" })
    );
}

#[test]
fn the_core_tools_work_on_an_open_gateway_and_for_odd_tool_names() {
    let mcpo = Mcpo::standard();
    happy_path(&mcpo.user);
    let listing = mcpo.user.invoke("mcpo_list_tools", json!({ "server_name": "fx" }));
    assert_eq!(each(&listing["tools"], "name")[9..], ["docs", "a b/c?%41日本"]);
    for name in ["docs", "a b/c?%41日本"] {
        let schema = mcpo.user.invoke("mcpo_get_tool_schema", json!({ "server_name": "fx", "tool_name": name }));
        assert_eq!((&schema["tool"], &schema["request_schema"]), (&json!(name), &Value::Null));
        assert_eq!(mcpo.user.call("fx", name, json!({}))["body"], "odd");
    }
}

#[test]
fn they_work_with_a_strict_key_and_say_when_it_is_missing_or_wrong() {
    let mcpo = Mcpo::of(json!({ "fx": fixture(&[]) }), &["--api-key", "the-right-key", "--strict-auth"]);
    let keyed = mcpo.user.with("MCPO_API_KEY", "the-right-key");
    happy_path(&keyed);
    let echoed = keyed.with("MCPO_MAX_RESULT_CHARS", 9).call("fx", "echo", json!({ "text": "is the-right-key" }));
    let stored = keyed.invoke("mcpo_read_result", json!({ "result_id": echoed["result_id"], "offset": 4 }));
    assert_eq!((&echoed["body"], &stored["value"]), (&json!("is ***…"), &json!("*".repeat(12))));

    assert_eq!(mcpo.user.invoke("mcpo_list_servers", json!({}))["servers"][0]["state"], "unauthorized");
    let missing = mcpo.user.call("fx", "about", json!({}));
    let wrong = mcpo.user.with("MCPO_API_KEY", "x").call("fx", "about", json!({}));
    assert_eq!((&missing["status_code"], &wrong["status_code"]), (&json!(401), &json!(403)));
    assert_has(&missing["message"], "got none");
    assert_has(&wrong["message"], "rejected");
}

#[test]
fn they_work_under_a_root_path_and_a_prefix() {
    let mcpo = Mcpo::of(json!({ "fx": fixture(&[]) }), &["--root-path", "/a", "--path-prefix", "/b"]);
    happy_path(&mcpo.user.with("MCPO_BASE_URL", format!("{}/a/b/", mcpo.url)));
}

#[test]
fn each_server_gets_its_own_true_state() {
    let mut servers = json!({ "Two Words": fixture(&[]), "broken": { "command": "/no/such/program" } });
    let mcpo = Mcpo::of(servers.clone(), &[]);
    servers["added"] = fixture(&[]);
    servers["off"] = json!({ "command": "x", "disabled": true });
    mcpo.user.write_servers(servers);

    let listing = mcpo.user.invoke("mcpo_list_servers", json!({}));
    assert_eq!(each(&listing["servers"], "name"), ["Two Words", "added", "broken", "off"]);
    assert_eq!(each(&listing["servers"], "state"), ["ready", "not_mounted", "failed", "disabled"]);
    assert_eq!(
        mcpo.user.invoke("mcpo_list_servers", json!({ "probe_openapi": false }))["servers"][1],
        json!({ "name": "added" })
    );
    assert_eq!(mcpo.user.get_server("Two Words", 0)["instructions"], "Be kind.");
    assert_eq!(mcpo.user.get_server("broken", 0)["state"], "failed");

    let found = mcpo.user.invoke("mcpo_search_tools", json!({ "query": "changing files", "limit": 1 }));
    assert_eq!(found["unavailable"], json!(["added", "broken"]));
    let signature = r#"edit(path: string, edits: {old_text: string, new_text?: string = ""}[], dry_run?: boolean = false, labels?: object = {})"#;
    let hit = json!({ "server": "Two Words", "tool": "edit", "signature": signature, "description": "Changes a file's content." });
    assert_eq!(found["results"], json!([hit]));

    let without_config = User::of(&mcpo.url).invoke("mcpo_list_servers", json!({}));
    assert_eq!(each(&without_config["servers"], "name"), ["Two Words"]);
    assert_has(&without_config["note"], "added since mcpo started");
    let missing = User::new().invoke("mcpo_list_servers", json!({}));
    assert!(missing["servers"] == json!([]) && missing["note"].is_string());
}

#[test]
fn a_search_names_a_silent_server_and_does_without_it() {
    let mock = Mock::raw(|request, stream| match request.second_word() {
        "/silent/openapi.json" => std::io::copy(stream, &mut std::io::sink()).map(drop),
        _ => reply(stream, 200, &spec([("b", json!({})), ("a", json!({}))]).to_string()),
    });
    let user = User::new().with("MCPO_BASE_URL", &mock.url);
    user.write_servers(json!({ "silent": {}, "quick": {} }));
    let found = user.invoke("mcpo_search_tools", json!({ "query": "" }));
    assert_eq!(
        (each(&found["results"], "tool"), &found["total"], &found["unavailable"]),
        (vec!["b", "a"], &json!(2), &json!(["silent"]))
    );
}

#[test]
fn any_budget_that_the_names_fit_in_is_kept() {
    let property =
        |index: usize| (format!("p{index}"), json!({ "type": "string", "description": "日\"本".repeat(30) }));
    let names: Vec<_> = (0..12).map(|index| format!("tool{index}")).collect();
    let mut document = spec(
        names.iter().map(|name| (name.as_str(), json!({ "properties": (0..20).map(property).collect::<Value>() }))),
    );
    for path in document["paths"].as_object_mut().unwrap().values_mut() {
        path["post"]["description"] = "é\n".repeat(700).into();
    }
    let mock = Mock::always(200, document);
    let user = mock.user();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let budget = 290 + 2_f64.powf(random.f64() * 16.0) as usize;
        let each_schema = random.usize(20..5000);
        let parameters =
            json!({ "server_name": "s", "max_total_chars": budget, "max_schema_chars_per_tool": each_schema });
        let listing = user.invoke("mcpo_list_tools", parameters);
        assert!(chars(&listing) <= budget, "{budget}: {listing}");
        assert_eq!(each(&listing["tools"], "name"), names);
        assert!(listing["truncated"] == true && listing["hint_truncated"].is_string());
        let schemas: Vec<_> =
            listing["tools"].as_array().unwrap().iter().map(|tool| tool.get("request_schema")).collect();
        assert!(
            schemas.is_sorted_by_key(Option::is_none)
                && schemas.iter().flatten().all(|schema| chars(schema) <= each_schema)
        );

        let schema = user
            .invoke("mcpo_get_tool_schema", json!({ "server_name": "s", "tool_name": "tool3", "max_chars": budget }));
        assert!(chars(&schema) <= budget.max(1000), "{budget}: {schema}");
    }
    let lowered = user.with("MCPO_MAX_RESULT_CHARS", 3000).invoke("mcpo_list_tools", json!({ "server_name": "s" }));
    assert!(chars(&lowered) <= 3000);
}
