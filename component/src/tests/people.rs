//! Hints for a person at the command line.

use serde_json::json;

use super::fake::{Fake, assert_has, assert_lacks, entry, not_found, not_ready, reply, spec, spec_with};
use crate::{internal::Reader, platform::Transport};

fn person() -> Fake {
    Fake::default().call_context(|call_context| call_context.reader = Reader::Person)
}

#[test]
fn a_person_is_given_commands_and_flags() {
    let fake = person().servers(json!({ "s": entry(), "slow": entry() })).gateway(|line, _| match line {
        "GET /s/openapi.json" => spec(),
        "GET /slow/openapi.json" => not_ready("starting"),
        "POST /s/t" => Err(Transport::TimedOut),
        _ => not_found(),
    });
    for (result, expected) in [
        (fake.call("tt", "{}"), "Did you mean t? `mcpo-tools search` finds tools."),
        (fake.call("t", "{}"), "with a larger --timeout."),
        (fake.get_server("slow", 0.0), "Ask `mcpo-tools show` again, with --wait."),
        (fake.get_server("slwo", 0.0), "`mcpo-tools servers` lists them."),
        (fake.search(""), "still starting"),
        (fake.upsert("two", json!({ "a": entry(), "b": entry() })), "Pass it to `mcpo-tools import`."),
        (fake.import(json!({ "s": entry() })), "--overwrite replaces it"),
        (fake.remove_server("slow"), "`mcpo-tools call` refuses them"),
    ] {
        assert_has(&result, expected);
        assert_lacks(&result, "mcpo_");
    }
}

#[test]
fn a_servers_own_text_is_never_reworded() {
    let fake = person().gateway(|line, _| match line {
        "GET /s/openapi.json" => spec_with(json!({ "timeout_seconds": { "type": "number" } })),
        _ => reply(422, json!({ "detail": "ask mcpo_get_server" })),
    });
    assert_eq!(fake.call("t", r#"{"timeout": 1}"#)["hint"], "Call it as t(timeout_seconds?: number)");
    let failed = fake.call("t", "{}");
    assert_eq!(failed["hint"], "Call it as t(timeout_seconds?: number)");
    assert_eq!(failed["message"], "ask mcpo_get_server");

    let named = person().servers(json!({ "wait_seconds": entry() }));
    assert_has(&named.get_server("wait_second", 0.0)["hint"], "Did you mean wait_seconds?");
}
