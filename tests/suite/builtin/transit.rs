//! Nothing changes between a caller and a server.

use std::{collections::BTreeMap, fs, thread};

use serde_json::{Value, json, value::RawValue};

use crate::{
    support::{ROOT, User, assert_has, mcpo::scripted, up::Up},
    team::{add_key, send},
};

/// A result's members as text, in which numbers keep their digits.
fn call_exactly(user: &User, server: &str, tool: &str, arguments: &str) -> BTreeMap<String, String> {
    let parameters = json!({ "server_name": server, "tool_name": tool, "arguments_json": arguments });
    let ran = user.run(&["invoke", "mcpo_call_tool", &parameters.to_string()]);
    let members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&ran.stdout).unwrap();
    members.into_iter().map(|(key, value)| (key, value.get().into())).collect()
}

#[test]
fn each_case_arrives_and_returns_as_it_should() {
    let cases: Vec<Value> =
        serde_json::from_slice(&fs::read(format!("{ROOT}/tests/fixtures/calls.json")).unwrap()).unwrap();
    let server = |(index, case): (usize, &Value)| {
        let input = case.get("input_schema").cloned().unwrap_or(json!({ "type": "object" }));
        let tool = json!({ "name": "t", "inputSchema": input, "outputSchema": case["output_schema"] });
        (index.to_string(), scripted(json!({ "tools": [tool], "reply": case["reply"] })))
    };
    let up = Up::of(cases.iter().enumerate().map(server).collect());
    for (index, case) in cases.iter().enumerate() {
        let server = index.to_string();
        let why = &case["why"];
        let arguments = case["arguments"].as_str().unwrap_or("{}");
        let result = call_exactly(&up.user, &server, "t", arguments);
        assert_eq!(result["status_code"], "200", "{why}: {result:?}");
        match case["body"].as_str() {
            Some(body) => assert_eq!(result["body"], body, "{why}"),
            None => assert_has(
                &result["body"],
                &format!(r#""arguments":{},"#, case["arrives"].as_str().unwrap_or(arguments)),
            ),
        }
        assert_eq!(result.get("structured").map(String::as_str), case["structured"].as_str(), "{why}");

        let hit = up.user.invoke("mcpo_search_tools", json!({ "query": "t", "server_name": server }));
        let schema = up.user.invoke("mcpo_get_tool_schema", json!({ "server_name": server, "tool_name": "t" }));
        for (key, shown) in
            [("signature_has", &hit["results"][0]["signature"]), ("schema_has", &schema["request_schema"])]
        {
            for part in case[key].as_array().into_iter().flatten() {
                assert_has(shown, part.as_str().unwrap());
            }
        }
    }
}

/// Compact JSON, with the spellings that a parser would normalise.
fn random_json(random: &mut fastrand::Rng, depth: u32) -> String {
    const NUMBERS: [&str; 8] = [
        "0",
        "-0",
        "3.10",
        "1E400",
        "2e-7",
        "9007199254740993",
        "-123456789012345678901234567890",
        "0.1000000000000000055",
    ];
    const PIECES: [&str; 12] =
        ["a", " ", "é", "😀", r"\u00e9", r"\ud83d\ude00", r"\n", r"\\", r#"\""#, r"\/", r"\u0000", "{[,:"];
    let string = |random: &mut fastrand::Rng| {
        (0..random.u8(..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>()
    };
    let count = random.u8(..5);
    match random.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => NUMBERS[random.usize(..NUMBERS.len())].into(),
        1 => format!("\"{}\"", string(random)),
        2 => ["null", "true", "false"][random.usize(..3)].into(),
        3 => format!("[{}]", (0..count).map(|_| random_json(random, depth - 1)).collect::<Vec<_>>().join(",")),
        _ => {
            let member = |index| format!("\"{}{}\":{}", string(random), count - index, random_json(random, depth - 1));
            format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(","))
        }
    }
}

#[test]
fn random_json_crosses_both_ways_unchanged() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..300 {
        let value = random_json(&mut random, 4);
        let arguments = format!(r#"{{"v":{value}}}"#);
        let result =
            format!(r#"{{"content":[{{"type":"text","text":{}}},{{"type":"new","v":{value}}}]}}"#, json!(value));
        let say = json!({ "result": result }).to_string();
        let body = format!(r#"[{value},{{"type":"new","v":{value}}}]"#);

        assert_has(&up.post("s/mirror", &[], &arguments).body, &format!(r#""arguments":{arguments},"#));
        assert_eq!(up.post("s/say", &["Prefer: return=mcp"], &say).body, result);
        assert_eq!(up.post("s/say", &[], &say).body, body);
        if round % 30 == 0 {
            assert_has(&call_exactly(&up.user, "s", "mirror", &arguments)["body"], &arguments);
            assert_eq!(call_exactly(&up.user, "s", "say", &say)["body"], body);
        }
    }
}

#[test]
fn a_result_becomes_a_body_by_the_table_and_structured_content_only_adds() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let text = |text: &str| json!({ "type": "text", "text": text });
    let sound = json!({ "type": "audio", "data": "AA==", "mimeType": "audio/wav" });
    let link = json!({ "type": "resource_link", "uri": "notes://1", "name": "one" });
    // The blocks, the structured content, the body, and whether the structured content is added.
    let rows = [
        (json!([]), Value::Null, json!([]), false),
        (json!([sound]), json!({ "content": [sound] }), json!("data:audio/wav;base64,AA=="), false),
        (json!([link, text("[1]")]), Value::Null, json!([link, [1]]), false),
        (json!([text(r#"{"a": 1.0, "b": 2}"#)]), json!({ "b": 2, "a": 1 }), json!({ "a": 1.0, "b": 2 }), false),
        (json!([text("5")]), json!({ "result": "5" }), json!(5), false),
        (json!([text("5")]), json!({ "result": [5] }), json!(5), false),
        (json!([text("1"), text("b")]), json!({ "result": ["1", "b"] }), json!([1, "b"]), false),
        (json!([text("5")]), json!({ "result": 6 }), json!(5), true),
        (json!([text("5")]), json!({ "result": 5, "unit": "m" }), json!(5), true),
    ];
    for (content, structured, body, is_added) in rows {
        let result = json!({ "content": content, "structuredContent": structured }).to_string();
        let mut expected = json!({ "status_code": 200, "body": body });
        if is_added {
            expected["structured"] = structured;
        }
        assert_eq!(up.user.call("s", "say", json!({ "result": result })), expected);
    }

    let large = json!({ "content": [text("Found rows")], "structuredContent": { "rows": vec![7; 2000] } });
    let cut = up.user.with("MCPO_MAX_RESULT_CHARS", 1000).call("s", "say", json!({ "result": large.to_string() }));
    let page = json!({ "result_id": cut["structured_result_id"], "pointer": "/rows" });
    assert_eq!(
        (&cut["body"], &up.user.invoke("mcpo_read_result", page)["total"]),
        (&json!("Found rows"), &json!(2000))
    );
}

#[test]
fn a_long_string_gives_the_reply_that_a_short_one_does() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let text = |text: &str| json!({ "type": "text", "text": text });
    let image = json!({ "type": "image", "data": "iVBORWORDS", "mimeType": "image/png" });
    let log = "[2026-01-01] \"é\"\tWORDS\n";
    let results = [
        json!({ "content": [text(log)] }),
        json!({ "content": [text(log)], "structuredContent": { "result": log } }),
        json!({ "content": [text(log)], "structuredContent": { "result": log, "other": "a WORDS" } }),
        json!({ "content": [text(log), image, text("[1]"), text(log)] }),
        json!({ "content": [text(r#"{"a": "WORDS"}"#)], "structuredContent": { "a": "WORDS" } }),
        json!({ "content": [text("data:image/png;base64,WORDS")] }),
        json!({ "content": [text(log)], "isError": true }),
    ];
    let long = "WORDS".repeat(60_000);
    for result in results.map(|result| result.to_string()) {
        for preference in ["Prefer: wait=1", "Prefer: structured", "Prefer: verbatim", "Prefer: return=mcp"] {
            let say = |result: &str| up.post("s/say", &[preference], &json!({ "result": result }).to_string()).body;
            assert_eq!(say(&result.replace("WORDS", &long)).replace(&long, "WORDS"), say(&result), "{preference}");
        }
    }
}

#[test]
fn each_of_many_callers_at_once_gets_their_own_reply() {
    let mut entry = scripted(json!({}));
    entry["confine"] = false.into();
    entry["per"] = "all".into();
    let up = Up::of(json!({ "s": entry }));
    let keys = ["ann", "bob"].map(|name| add_key(&up.user, name, &[]));
    thread::scope(|scope| {
        for caller in 0..32 {
            let up = &up;
            let key = &keys[caller % keys.len()];
            scope.spawn(move || {
                for call in 0..20 {
                    let arguments = json!({ "v": format!("call {call} of caller {caller}") });
                    let reply = send(up, key, "POST /s/mirror", arguments.clone());
                    assert_has(&reply.body, &format!(r#""arguments":{arguments},"#));
                }
                assert_eq!(send(up, key, "POST /s/mirror", json!([caller])).second_word(), "422");
            });
        }
    });
}

#[test]
fn an_error_keeps_all_of_its_words_and_a_model_reads_them_once() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    let failing = |texts: &[&str]| {
        let content: Vec<_> = texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        json!({ "result": json!({ "content": content, "isError": true }).to_string() })
    };
    let arguments = failing(&["it's broken", "a\\b"]);
    let plain = up.post("s/say", &[], &arguments.to_string());
    let detail = json!({ "message": "Unexpected error", "error": r#"500: {'message': "it's broken\na\\b"}"# });
    assert_eq!((plain.second_word(), plain.body.clone()), ("500", json!({ "detail": detail }).to_string()));

    let called = up.user.call("s", "say", arguments.clone());
    assert_eq!((&called["message"], called.to_string().matches("broken").count()), (&json!("it's broken\na\\b"), 1));
    assert_has(&called["hint"], "the tool's own error");
    let long = up.user.call("s", "say", failing(&["START", &"-".repeat(5000), "END"])).to_string();
    assert_eq!(["START", "END"].map(|word| long.matches(word).count()), [1, 1]);

    let raw = up.user.run(&["call", "--raw", "s", "say", &arguments.to_string()]);
    assert_eq!((raw.code, raw.stdout.trim()), (1, arguments["result"].as_str().unwrap()));
}

#[test]
fn a_protocol_error_has_mcpos_status_and_is_not_called_the_tools_own() {
    let up = Up::of(json!({ "s": scripted(json!({})) }));
    for (code, status) in [(-32700, 400), (-32601, 404), (-32602, 422), (-32603, 500), (7, 500)] {
        let line = format!(r#"{{"jsonrpc":"2.0","id":ID,"error":{{"code":{code},"message":"no","data":[1]}}}}"#) + "\n";
        let hex: String = line.bytes().map(|byte| format!("{byte:02x}")).collect();
        let called = up.user.call("s", "write", json!({ "hex": hex }));
        assert_eq!((&called["status_code"], &called["message"]), (&json!(status), &json!("no")));
        assert!(called["body"]["detail"]["data"] == json!([1]) && !called["hint"].to_string().contains("own error"));
    }
}

#[test]
fn a_raw_result_is_refused_before_the_call_on_plain_mcpo() {
    let mock = crate::support::mock::Mock::always(200, "{}");
    let refused = mock.user().run(&["call", "--raw", "s", "t"]);
    assert!(refused.stderr.contains("needs the built-in gateway") && mock.posts() == 0, "{refused:?}");
}
