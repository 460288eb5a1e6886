//! mcpo_run_script and `run`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    each, eventually,
    mcpo::{Mcpo, fixture, scripted},
    up::Up,
};

fn run(user: &User, script: &str) -> Value {
    user.invoke("mcpo_run_script", json!({ "script": script }))
}

const COUNT_ROWS: &str = "const { rows } = await call('fx', 'rows', { count: 5000 });
    return rows.filter(row => row.id % 2000 == 1).map(row => row.name)";

#[test]
fn a_script_filters_whole_bodies_and_stored_results() {
    let up = Up::of(json!({ "fx": fixture(&[]) }));
    let user = up.user.with("MCPO_MAX_RESULT_CHARS", 500);
    let names = ["row 1 é", "row 2001 é", "row 4001 é"];
    assert_eq!(run(&user, COUNT_ROWS), json!({ "value": names, "calls": 1, "logs": [] }));

    let large = run(&user, "return (await call('fx', 'rows', '{\"count\": 300}')).rows");
    assert_eq!(large["truncated"], true);
    let counted = run(&user, &format!("return (await result({})).length", large["result_id"]));
    assert_eq!([&counted["value"], &counted["calls"]], [300, 0]);
    assert_has(&run(&user, "await result('../x')")["message"], "no stored result");

    let picture = Client::start(&user, &["serve"])
        .invoke("mcpo_run_script", json!({ "script": "return call('fx', 'picture', { size: 9000 })" }));
    assert_eq!(picture["value"], json!(["a caption", "[image 1]"]));
}

#[test]
fn on_plain_mcpo_all_works_but_raw_calls() {
    let mcpo = Mcpo::standard();
    assert_eq!(run(&mcpo.user, COUNT_ROWS)["value"][2], "row 4001 é");
    assert_has(&run(&mcpo.user, "await callRaw('fx', 'about')")["message"], "built-in");
}

#[test]
fn numbers_and_text_cross_a_script_exactly() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let script = "const sent = await call('s', 'mirror', { n: 9007199254740993n, none: null, text: '😀' });
        const { n, none, text } = sent.params.arguments;
        const said = await callRaw('s', 'say', { result: JSON.stringify({ content: [{ type: 'text', text: '{ \"a\": 1.0 }' }] }) });
        return [typeof n, n + 2n, none, text.length, said.content[0].text]";
    let ran = up.user.run(&["invoke", "mcpo_run_script", &json!({ "script": script }).to_string()]);
    assert_has(&ran.stdout, r#"["bigint",9007199254740995,null,2,"{ \"a\": 1.0 }"]"#);
}

#[test]
fn a_script_gets_text_parsed_only_where_that_loses_nothing() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let result = |texts: &[&str]| {
        let blocks = Value::from_iter(texts.iter().map(|text| json!({ "type": "text", "text": text })));
        json!({ "result": json!({ "content": blocks }).to_string() })
    };
    let body_of =
        |texts: &[&str]| run(&up.user, &format!("return call('s', 'say', {})", result(texts)))["value"].take();
    for text in ["1.10", "1.0", "1e3", "-0", "42\n", " true", "null", "\"quoted\"", "007", "", "plain"] {
        assert_eq!(body_of(&[text]), text);
    }
    for text in ["42", "-1.5", "true", "{ \"a\": [1] }\n", " [1, \"2\"]"] {
        assert_eq!(body_of(&[text]), text.parse::<Value>().unwrap());
    }
    assert_eq!(body_of(&["3.10", "3.9"]), json!(["3.10", 3.9]));

    assert_eq!(up.user.call("s", "say", result(&["\"quoted\""]))["body"], "quoted");
    assert_eq!(up.post("s/say", &[], &result(&["1.10"]).to_string()).body, "1.10");
}

#[test]
fn each_call_meets_the_policy_the_argument_check_and_the_audit_log() {
    let up = Up::of(json!({ "fx": fixture(&[]) }));
    let log = up.user.path("audit.jsonl");
    let user = up.user.granted().with("MCPO_DENY_TOOLS", "fx/shout").with("MCPO_AUDIT_LOG", log.display());
    let failed = run(
        &user,
        "const why = (...given) => call(...given).catch(error => error.code ?? error.status);
        console.log(await why('fx', 'shout', { text: 'a' }), await why('fx', 'echo', { txt: 'a' }));
        console.log({ gated: await why('fx', 'mcpo_remove_server', { server_name: 'fx' }) });
        await Promise.all([1, 2].map(count => call('fx', 'rows', { count })));
        await call('fx', 'fail', { message: 'out of paper' });",
    );
    assert_eq!(failed["logs"], json!(["tool_not_allowed unknown_arguments", r#"{"gated":404}"#]));
    assert_eq!([&failed["error"], &failed["line"], &failed["calls"]], [&json!("script_error"), &json!(5), &json!(6)]);
    assert_has(&failed["message"], "out of paper");
    assert_has(&failed["hint"], "nothing is undone: fx/fail (1×), fx/rows (2×).");

    let lines: Value = fs::read_to_string(log).unwrap().lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let outcomes = ["tool_not_allowed", "unknown_arguments", "tool_error", "ok", "ok", "tool_error", "script_error"];
    assert_eq!(each(&lines, "outcome"), outcomes);
}

#[test]
fn what_models_write_is_accepted() {
    let mut client = Client::start(&User::new(), &["serve"]);
    let mut run = |script: &str| client.invoke("mcpo_run_script", json!({ "script": script }));
    for (script, value) in [
        ("```javascript\nreturn await 1 // one\n```", json!(1)),
        ("const result = 2, call = 3; total = result + call; return total", json!(5)),
        ("return { seen: new Set([1]), by: new Map([['a', 2]]) }", json!({ "seen": [1], "by": { "a": 2 } })),
        ("const depth = n => n && 1 + depth(n - 1); return depth(1000)", json!(1000)),
        (
            "return [typeof fetch, typeof require, typeof std, Date.now() > 1e12]",
            json!(["undefined", "undefined", "undefined", true]),
        ),
        ("return [JSON.parse({ a: 1 }), JSON.parse([2]), JSON.parse('3')]", json!([{ "a": 1 }, [2], 3])),
        ("globalThis.left = 1; return null", json!(null)),
        ("return typeof left", json!("undefined")),
    ] {
        assert_eq!(run(script), json!({ "value": value, "calls": 0, "logs": [] }), "{script}");
    }
    assert_has(&run("1 + 1")["hint"], "returned nothing");
    for (script, line, words) in [
        ("```js\nlet a;\nlet a;\n```", json!(3), "SyntaxError"),
        ("\nnull.x", json!(2), "TypeError"),
        ("throw { why: 'no' }", json!(null), r#"{"why":"no"}"#),
        ("return [Promise.resolve()]", json!(null), "await it"),
        ("const { rows } = call('a', 'b'); rows.length", json!(1), "is an `await` missing?"),
        ("await call({ server: 'a' })", json!(1), "a server's name"),
    ] {
        let failed = run(script);
        assert_eq!([&failed["error"], &failed["line"]], [&json!("script_error"), &line], "{failed}");
        assert_has(failed["message"].as_str().unwrap(), words);
    }
    let chatty = run("for (let i = 0; i < 20000; i++) console.log('line', i); return 1");
    assert!(chatty["logs"][0] == "line 0" && chatty.to_string().len() < 4200, "{chatty}");
}

#[test]
fn a_runaway_script_ends_in_a_clear_error_and_serve_goes_on() {
    let mut client = Client::start(&User::new(), &["serve"]);
    for (script, seconds, code, words) in [
        ("for (;;) try { for (;;); } catch {}", 0.2, "script_timeout", "0.2 s"),
        ("/(a+)+$/.test('a'.repeat(60) + '!')", 0.2, "script_timeout", "stopped"),
        ("for (;;) await null", 0.2, "script_timeout", "stopped"),
        ("await new Promise(() => {})", 60.0, "script_error", "ever settle"),
        ("const f = () => f() + 1; f()", 60.0, "script_error", "stack"),
        ("JSON.parse('['.repeat(1e6))", 60.0, "script_error", "stack"),
        ("const all = []; for (;;) try { all.push(new Uint8Array(1e7)) } catch {}", 60.0, "too_large", "256 MiB"),
        ("for (;;) call('s', 't')", 60.0, "too_large", "1000 calls"),
        ("return 1", -1.0, "bad_request", "positive"),
        (&" ".repeat(2 << 20), 60.0, "too_large", "1 MiB"),
    ] {
        let failed = client.invoke("mcpo_run_script", json!({ "script": script, "timeout_seconds": seconds }));
        assert_eq!(failed["error"], code, "{failed}");
        assert_has(&failed["message"], words);
    }
    assert_eq!(client.invoke("mcpo_run_script", json!({ "script": "return 1" }))["value"], 1);
}

#[test]
fn sixteen_calls_run_at_once_and_the_scripts_end_cancels_them() {
    let up = Up::of(json!({ "fx": fixture(&[]) }));
    up.about("fx");
    let mut client = Client::start(&up.user, &["serve"]);
    let many = up.user.path("many");
    let one = up.user.path("one");
    let sleep = |marker| format!("call('fx', 'sleep', {})", json!({ "seconds": 600, "marker": marker }));

    let script = format!("await Promise.all(Array.from({{ length: 40 }}, () => {}))", sleep(&many));
    let late = client.invoke("mcpo_run_script", json!({ "script": script, "timeout_seconds": 5 }));
    assert_eq!([&late["error"], &late["calls"]], [&json!("script_timeout"), &json!(16)]);
    assert_has(&late["hint"], "fx/sleep (16×)");
    eventually("the calls are cancelled", || many.with_extension("cancelled").exists());

    let script = format!("{}; return (await call('fx', 'sleep', {{ seconds: 1 }}), 1)", sleep(&one));
    assert_has(&client.invoke("mcpo_run_script", json!({ "script": script }))["notes"], "before 1 of its calls");
    eventually("the call is cancelled", || one.with_extension("cancelled").exists());
}

#[test]
fn run_prints_the_value_and_logs_to_stderr() {
    let user = User::new();
    fs::write(user.path("a.js"), "\u{feff}console.log('\\x1b[2J');\r\nreturn { a: 'x'.repeat(600000).length }\r\n")
        .unwrap();
    let ran = user.run(&["run", "a.js"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "{\"a\":600000}\n"));
    assert!(ran.stderr.starts_with("log: ") && !ran.stderr.contains('\x1b'), "{ran:?}");

    fs::write(user.path("b.js"), "\nmissing()").unwrap();
    let ran = user.run(&["run", "b.js"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, "error: line 2: ReferenceError");
}

#[test]
fn the_setting_withdraws_it() {
    let user = User::new().with("MCPO_SCRIPTS", false);
    assert!(!each(&Client::start(&user, &["serve"]).tools(), "name").contains(&"mcpo_run_script"));
    assert!(!user.run(&["definitions"]).stdout.contains("mcpo_run_script"));
    assert_eq!(run(&user, "return 1")["error"], "unknown_tool");
}

#[test]
fn the_ungated_definitions_stay_small() {
    let definitions = Client::start(&User::new(), &["serve"]).tools().to_string();
    assert!(definitions.chars().count() < 6000, "{}", definitions.chars().count());
}

#[test]
fn a_body_over_the_cap_is_previewed_after_its_id() {
    let up = Up::of(json!({ "fx": fixture(&[]) }));
    let (result, cut) = Client::start(&up.user, &["serve"]).call("rows", json!({ "count": 5000 }));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.starts_with(r#"{"result_id":"#) && (7000..8500).contains(&text.chars().count()), "{text}");
    assert_has(&cut["notes"], "mcpo_run_script");

    let user = up.user.with("MCPO_MAX_RESULT_CHARS", 2000).with("MCPO_PREVIEW_CHARS", 200).with("MCPO_SCRIPTS", false);
    assert_eq!(user.call("fx", "rows", json!({ "count": 40 }))["truncated"], json!(null));
    let cut = user.call("fx", "picture", json!({ "size": 9000 }));
    assert_eq!(cut["body"], json!(["a caption", "[image/png, 9000 bytes, not shown]"]));
    assert!(!cut.to_string().contains("mcpo_run_script"));
}
