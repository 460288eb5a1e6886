//! Shared by the property tests.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::catalog::openapi;

/// Seeded and quick, unless `scripts/fuzz` sets `PROPTEST_RNG_SEED` and `PROPTEST_CASES`.
pub fn config() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// Text with every kind of character that JSON treats differently.
pub fn text() -> impl Strategy<Value = String> {
    "[a-c \"\\\\/~,:{}\\[\\]\n\u{1}é日😀]{0,40}"
}

/// Any JSON, its keys drawn from `keys` and its strings from `strings`.
pub fn json_of(
    keys: impl Strategy<Value = String> + 'static,
    strings: impl Strategy<Value = String> + 'static,
) -> impl Strategy<Value = Value> {
    let keys = keys.boxed();
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(|number| json!(number)),
        5 => strings.prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 80, 8, move |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..8).prop_map(Value::from),
            2 => vec((keys.clone(), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

pub fn json() -> impl Strategy<Value = Value> {
    json_of(text(), text())
}

/// JSON made of schema keywords and references, sensible or not.
pub fn schemas() -> impl Strategy<Value = Value> {
    json_of(
        "properties|properties|items|anyOf|allOf|oneOf|patternProperties|additionalProperties|type|required|description|default|title|enum|\\$ref|a|b|é\"",
        prop_oneof!["object|array|string|a|#/components/schemas/[AB]|#|#/paths", text()],
    )
}

/// The request schema of a tool whose body is the component `A`.
pub fn request_schema(components: &Value) -> Value {
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/A" } } } });
    let paths = json!({ "/t": { "post": { "requestBody": body } } });
    let text = json!({ "paths": paths, "components": { "schemas": components } }).to_string();
    let catalog = openapi::read(text.as_bytes()).unwrap();
    catalog.request_schema(catalog.tool("t").unwrap()).unwrap()
}
