use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    internal::{HttpRequest, Service},
    testing,
};

fn service(paths: Value) -> Service {
    let fixed = Fixed { headers: vec!["X-Key".into()], query: vec!["key".into()] };
    read_document(json!({ "openapi": "3.0.3", "paths": paths }).to_string().into(), &fixed).unwrap()
}

fn request(service: &Service, arguments: &Value) -> Result<HttpRequest, String> {
    make_request(&service.operations[0].1, &json!({ "arguments": arguments }).to_string())
}

#[test]
fn each_style_is_written_as_in_the_specifications_table() {
    let values = [json!("blue"), json!(["blue", "black"]), json!({ "R": 100, "G": 200 })];
    for (place, style, explode, expected) in [
        ("path", "simple", false, "/blue /blue,black /R,100,G,200"),
        ("path", "simple", true, "/blue /blue,black /R=100,G=200"),
        ("path", "label", false, "/.blue /.blue,black /.R,100,G,200"),
        ("path", "label", true, "/.blue /.blue.black /.R=100.G=200"),
        ("path", "matrix", false, "/;c=blue /;c=blue,black /;c=R,100,G,200"),
        ("path", "matrix", true, "/;c=blue /;c=blue;c=black /;R=100;G=200"),
        ("query", "form", false, "/c=blue /c=blue,black /c=R,100,G,200"),
        ("query", "form", true, "/c=blue /c=blue&c=black /R=100&G=200"),
        ("query", "spaceDelimited", false, "/c=blue /c=blue%20black /c=R%20100%20G%20200"),
        ("query", "pipeDelimited", false, "/c=blue /c=blue%7Cblack /c=R%7C100%7CG%7C200"),
        ("query", "deepObject", true, "/c=blue /c%5B0%5D=blue&c%5B1%5D=black /c%5BR%5D=100&c%5BG%5D=200"),
    ] {
        let schema = json!({ "properties": { "R": {}, "G": {} } });
        let parameter = json!({ "name": "c", "in": place, "style": style, "explode": explode, "schema": schema });
        let service =
            service(json!({ if place == "path" { "/{c}" } else { "/" }: { "get": { "parameters": [parameter] } } }));
        let written = values.each_ref().map(|value| request(&service, &json!({ "c": value })).unwrap());
        assert_eq!(written.map(|request| request.path + &request.query).join(" "), expected, "{style} {explode}");
    }
}

#[test]
fn names_are_unique_and_do_not_depend_on_the_order() {
    let mut paths =
        [("/a", Some("list")), ("/b", Some("list")), ("/c", Some("a/b")), ("/d", Some("a_b")), ("/e/f", None)];
    let mut both = Vec::new();
    for _ in 0..2 {
        let item = |(path, id): &(&str, Option<&str>)| (path.to_string(), json!({ "get": { "operationId": id } }));
        let mut names = service(paths.iter().map(item).collect()).operations;
        names.sort();
        both.push(names);
        paths.reverse();
    }
    assert_eq!(both[0], both[1]);
    assert_eq!(Vec::from_iter(both[0].iter().map(|(name, _)| name.len())), [3, 12, 7, 13, 13]);
    assert!(both[0][0].1.contains("/d"));
}

#[test]
fn old_keywords_get_their_new_form_and_a_recursive_schema_stands_alone() {
    let node = json!({ "required": ["id", "n"], "properties": {
        "id": { "readOnly": true, "example": 1 },
        "n": { "type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true },
        "next": { "$ref": "#/paths/x-node" },
        "far": { "$ref": "other.yaml#/Far" },
    } });
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/paths/x-node" } } } });
    let tools: Value =
        serde_json::from_str(&service(json!({ "x-node": node, "/": { "put": { "requestBody": body } } })).tools)
            .unwrap();
    let expected = json!({ "required": ["n"], "properties": {
        "id": {},
        "n": { "anyOf": [{ "type": "number", "exclusiveMinimum": 0 }, { "type": "null" }] },
        "next": { "$ref": "#/$defs/x_node1" },
        "far": {},
    } });
    assert_eq!(tools["tools"][0]["inputSchema"]["$defs"], json!({ "x_node1": expected }));
}

fn hostile_values() -> impl Strategy<Value = Value> {
    let text = r"(\.|\.\.|/|\\|%2e|%2F|\?|#|&|=|;|@|:|\r\n|\t| |key|x|é|//other\.example){0,5}";
    let leaf = prop_oneof![text.prop_map(Value::from), Just(Value::Null), Just(json!(1))];
    leaf.prop_recursive(2, 6, 3, move |inner| {
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            proptest::collection::vec((text, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(testing::config())]

    #[test]
    fn no_argument_leaves_its_own_place(
        (path_style, query_style) in ("simple|label|matrix", "form|spaceDelimited|pipeDelimited|deepObject"),
        explode: bool,
        values in proptest::collection::vec(hostile_values(), 3),
        further in "key|X-Key|Host|other||||||",
    ) {
        let parameters = json!([
            { "name": "p", "in": "path", "style": path_style, "explode": explode },
            { "name": "q", "in": "query", "style": query_style, "explode": explode, "schema": { "properties": { "x": {}, "key": {} } } },
            { "name": "h", "in": "header" },
            { "name": "key", "in": "query" },
            { "name": "x-key", "in": "header" },
            { "name": "Host", "in": "header" },
        ]);
        let mut arguments = json!({ "p": values[0], "q": values[1], "h": values[2] });
        if !further.is_empty() {
            arguments[&further] = "given".into();
        }
        let made = request(&service(json!({ "/items/{p}/end": { "get": { "parameters": parameters } } })), &arguments);
        let Ok(HttpRequest { path, query, headers, .. }) = made else { return Ok(()) };
        prop_assert!(further.is_empty());
        let filled = path.strip_prefix("/items/").and_then(|rest| rest.strip_suffix("/end")).unwrap();
        prop_assert!(!filled.is_empty() && !filled.contains(['/', '\\', '?', '#']) && filled.is_ascii(), "{}", path);
        let decoded = percent_decode_str(filled).decode_utf8_lossy();
        prop_assert!(decoded.split(['/', '\\']).all(|part| part != ".." && part != "."), "{}", path);
        prop_assert!(!query.contains(['#', ' ', '\n']));
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            prop_assert!(["q=", "q%5B", "x="].iter().any(|start| pair.starts_with(start)), "{}", query);
        }
        prop_assert!(headers.iter().all(|(name, value)| name == "h" && !value.contains(['\r', '\n'])));
    }
}
