//! What spares a model a failed call: defaults, exact text, shapes, previews and timers.

use serde_json::{Value, json};

use crate::{
    support::{User, assert_has, client::Client, eventually, mcpo::scripted, up::Up},
    team::{add_key, for_people},
};

fn say(user: &User, text: &str) -> Value {
    let result = json!({ "content": [{ "type": "text", "text": text }] });
    user.call("s", "say", json!({ "result": result.to_string() }))
}

fn signature(user: &User, tool: &str) -> Value {
    user.invoke("mcpo_search_tools", json!({ "query": tool }))["results"][0]["signature"].take()
}

fn gateway() -> Up {
    Up::of(json!({ "s": scripted(json!({})) }))
}

#[test]
fn a_required_argument_with_a_default_is_left_to_the_server() {
    let properties = json!({ "kind": { "type": "string", "default": "png" }, "url": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["kind", "url"] });
    let up = Up::of(json!({ "s": scripted(json!({ "tools": [{ "name": "shot", "inputSchema": schema }] })) }));
    assert_eq!(signature(&up.user, "shot"), r#"shot(kind?: string = "png", url: string)"#);
    assert_eq!(up.user.call("s", "shot", json!({ "url": "a" }))["body"]["params"]["arguments"], json!({ "url": "a" }));
    assert_eq!(up.user.call("s", "shot", json!({ "kind": "a" }))["status_code"], 422);
}

#[test]
fn a_json_file_comes_with_its_exact_text_or_with_how_to_get_that() {
    let up = gateway();
    let file = "{\r\n\t\"version\": 1.0\r\n}\r\n";
    assert_eq!(say(&up.user, file), json!({ "status_code": 200, "body": { "version": 1.0 }, "text": file }));
    assert_eq!(["{}", "prose\n"].map(|text| say(&up.user, text).get("text").is_some()), [false; 2]);
    let long = say(&up.user.with("MCPO_PREVIEW_CHARS", 10), file);
    assert_eq!(long.get("text"), None);
    assert_has(&long["notes"], "callRaw");
}

#[test]
fn a_signature_has_the_shape_of_the_output_schema() {
    let tool =
        |name, properties| json!({ "name": name, "outputSchema": { "type": "object", "properties": properties } });
    let tools = [
        tool("weather", json!({ "degrees": { "type": "number" } })),
        tool("sum", json!({ "result": { "type": "integer" } })),
    ];
    let up = Up::of(json!({ "s": scripted(json!({ "tools": tools })) }));
    assert_has(&signature(&up.user, "weather"), ") -> {degrees?: number}");
    assert_has(&signature(&up.user, "sum"), ") -> integer");
}

#[test]
fn a_shape_is_learnt_from_a_result_and_shown_to_no_one_else() {
    let up = Up::of(json!({ "s": for_people(scripted(json!({}))) }));
    let [a, b] = ["a", "b"].map(|name| {
        up.user.with("MCPO_BASE_URL", &up.url).with("MCPO_API_KEY", add_key(&up.user.granted(), name, &[]))
    });
    let unknown = signature(&a, "say");
    say(&a, r#"{"rows":[{"id":1}],"owners":{"x@example.com":true}}"#);
    say(&a, "[]");
    assert_has(&signature(&a, "say"), ") -> {rows: {id: number}[], owners: {[key]: boolean}}");
    assert_eq!([signature(&b, "say"), signature(&up.user, "say")], [unknown.clone(), unknown]);
}

#[test]
fn a_preview_has_the_shape_the_counts_and_whole_lines() {
    let up = gateway();
    let user = up.user.with("MCPO_MAX_RESULT_CHARS", 400);
    let rows = say(&user, &json!({ "rows": vec![json!({ "id": 1 }); 300] }).to_string());
    assert_eq!([&rows["shape"], &rows["counts"]], [&json!("{rows: {id: number}[]}"), &json!({ "/rows": 300 })]);
    let lines = say(&user, &"name,age,city\n".repeat(200));
    assert_eq!(lines["total_lines"], 200);
    assert_has(lines["body"].as_str().unwrap(), "city\n… (");
}

#[test]
fn timers_fire_in_order_and_within_the_time_out() {
    let run = |script: &str, seconds| {
        User::bare().invoke("mcpo_run_script", json!({ "script": script, "timeout_seconds": seconds }))
    };
    let ordered = "const seen = [];
        setTimeout(word => seen.push(word), 300, 'late');
        setTimeout(() => seen.push('soon'));
        clearTimeout(setTimeout(() => seen.push('never'), 1));
        setTimeout(() => seen.push('after the end'), 1e9);
        await sleep(300);
        await new Promise(done => setTimeout(done, 1));
        return seen";
    assert_eq!(run(ordered, 60)["value"], json!(["soon", "late"]));
    assert_eq!(run("await sleep(1e300)", 1)["error"], "script_timeout");
    assert_has(&run("setTimeout(() => { throw new Error('late') }); await sleep(500)", 60)["message"], "late");
}

#[test]
fn a_kept_index_follows_its_spec_and_the_config() {
    let up = gateway();
    let mut client = Client::start(&up.user, &["serve"]);
    let mut found =
        |tool: &str| client.invoke("mcpo_search_tools", json!({ "query": tool }))["results"][0]["tool"] == tool;
    assert_eq!([found("mirror"), found("mirror"), found("grown")], [true, true, false]);
    up.user.call("s", "grow", json!({}));
    eventually("the new tool is found", || found("grown"));
    let mut entry = up.user.servers()["s"].take();
    entry["disabledTools"] = json!(["mirror"]);
    up.user.write_servers(json!({ "s": entry }));
    assert!(!found("mirror"));
}

#[test]
fn a_search_that_finds_nothing_says_what_there_is_but_not_what_is_hidden() {
    let user = gateway();
    let found =
        user.user.with("MCPO_DENY_TOOLS", "s/die").invoke("mcpo_search_tools", json!({ "query": "top customers" }));
    assert_has(&found["hint"], "s (mirror, say, write, big, hang");
}

#[test]
fn a_script_is_told_of_an_option_that_would_be_ignored_and_of_what_its_calls_gave() {
    let up = gateway();
    let run = |script: &str| up.user.invoke("mcpo_run_script", json!({ "script": script }));
    for call in [
        "new Date(0).toLocaleString('en-US', { timeZone: 'Asia/Tokyo' })",
        "new Date(0).toLocaleDateString(undefined, { month: 'long' })",
        "(1234.5).toLocaleString('de-DE')",
        "'a10'.localeCompare('a9', undefined, { numeric: true })",
        "'I'.toLocaleLowerCase('tr')",
    ] {
        assert_has(&run(&format!("return {call}")), "takes no locale or options");
    }
    assert_has(
        &run("return ['Zoe', 'émile', 'adam', 'Adam'].sort((a, b) => a.localeCompare(b)).join()"),
        "adam,Adam,émile,Zoe",
    );
    let result = json!({ "content": [{ "type": "text", "text": "[{'name': 'tea'}]" }] }).to_string();
    let failed =
        run(&format!("const rows = await call('s', 'say', {}); return rows.map(String)", json!({ "result": result })));
    assert_has(&failed, "s/say gave text that starts");
}
