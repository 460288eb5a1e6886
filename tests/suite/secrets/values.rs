//! Which values are masked.

use serde_json::json;

use super::{evaluator, set_secret};
use crate::support::{User, assert_has, up::Up};

#[test]
fn a_value_is_masked_by_its_name_unless_it_is_short_a_number_or_a_path() {
    let masked = [("GH_TOKEN", "first-v4lue"), ("PGPASSWORD", "second-v4lue"), ("apiKey", "/k7MDENGbPxRfiCYv4lue")];
    let shown = [
        ("DEFAULT_DB", "production"),
        ("TOKENIZER", "bert-base-uncased"),
        ("SHORT_TOKEN", "1234abc"),
        ("MAX_TOKENS", "100000000"),
        ("TOKEN_FILE", "/run/secrets/wiki"),
    ];
    let user = User::new();
    set_secret(&user, &["PIN"], "87654321");
    set_secret(&user, &["UNUSED"], "production");
    user.save("more.env", "FILED_SECRET=third-v4lue");
    let mut keys = json!({ "envFile": "more.env", "env": { "A": "${secret:PIN}", "B": "x ${OUTER_TOKEN}" } });
    for (name, value) in masked.iter().chain(&shown) {
        keys["env"][name] = json!(value);
    }
    user.write_servers(json!({ "fx": evaluator(keys) }));
    let up = Up::start(&user.with("OUTER_TOKEN", "fourth-v4lue"));

    let value_of = |name: &str| {
        up.user.call("fx", "try", json!({ "code": format!("os.environ['{name}']") }))["body"]["gave"].take()
    };
    for name in masked.map(|(name, _)| name).into_iter().chain(["FILED_SECRET"]) {
        assert_eq!(value_of(name), format!("[secret {name}]"));
    }
    assert_eq!([value_of("A"), value_of("B")], ["[secret PIN]", "x [secret OUTER_TOKEN]"]);
    for (name, value) in shown {
        assert_eq!(value_of(name), value);
    }
    let number = json!({ "result": r#"{"content":[],"structuredContent":{"pin":87654321}}"# });
    assert_eq!(up.user.call("fx", "say", number)["body"], json!({ "pin": "[secret PIN]" }));
}

#[test]
fn a_variable_that_up_passes_on_is_masked() {
    let user = User::new();
    user.write_servers(json!({ "fx": evaluator(json!({})) }));
    let up = Up::with_flags(&user, &["--env", "PASSED_TOKEN=passed-v4lue"]);
    let called = up.user.call("fx", "try", json!({ "code": "os.environ['PASSED_TOKEN']" }));
    assert_eq!(called["body"]["gave"], "[secret PASSED_TOKEN]");
}

#[test]
fn storing_a_secret_that_is_too_short_to_mask_says_so() {
    let user = User::new();
    for words in [&["A"][..], &["A", "--user", "ann"]] {
        let ran = set_secret(&user, words, "1234567\n");
        assert_has(&ran.stderr, "A is too short to mask");
        assert!(!ran.stderr.contains("1234567"), "{ran:?}");
        assert_eq!(set_secret(&user, words, "12345678\n").stderr, "");
    }
}
