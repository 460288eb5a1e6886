//! The tools that write the config.

use serde_json::json;

use super::fake::{CONFIG, Fake, assert_has, entry};
use crate::internal::Kind;

#[test]
fn an_edit_needs_the_privilege() {
    let fake = Fake::default().with("MCPO_CONFIG_PATH", CONFIG);
    for refusal in [fake.upsert("a", entry()), fake.remove_server("a"), fake.import(json!({ "a": entry() }))] {
        assert_eq!(refusal["error"], "forbidden");
    }
    assert!(fake.files.borrow().is_empty());
}

#[test]
fn only_plain_mcpo_needs_a_restart_and_gets_warnings() {
    for kind in [Kind::Plain, Kind::Managed] {
        let is_plain = kind == Kind::Plain;
        let fake = Fake::default().servers(json!({ "a": entry() })).kind(kind);
        for edited in [fake.upsert("a", json!({ "cmd": "y", "cwd": "/" })), fake.remove_server("a")] {
            assert_eq!(edited["restart_required"], is_plain);
            assert_eq!(edited["warnings"].as_array().unwrap().len(), usize::from(is_plain));
        }
        assert_eq!(fake.saved(), json!({}));
    }
}

#[test]
fn a_masked_entry_that_is_sent_back_changes_nothing() {
    let fake = Fake::default().servers(json!({ "a": { "command": "x", "env": { "TOKEN": "hunter2" } } }));
    let shown = fake.get_server("a", 0.0)["config"].take();
    assert_eq!(shown["env"]["TOKEN"], "***");
    assert_eq!(fake.upsert("a", shown)["action"], "unchanged");
}

#[test]
fn an_import_renames_what_it_can_and_skips_the_rest() {
    let fake = Fake::default().servers(json!({ "old": entry() }));
    let imported = fake.import(json!({ "old": entry(), "a b": { "cmd": "y" }, "bad": {} }));
    assert_eq!(imported["changes"], json!(["a-b: renamed from \"a b\"", "a-b: renamed cmd to command"]));
    assert_has(&imported["skipped"][0]["reason"], "overwrite replaces it");
    assert_eq!(fake.saved(), json!({ "old": entry(), "a-b": { "command": "y" } }));
}

#[test]
fn a_file_with_a_repeated_key_is_read_but_not_edited() {
    let fake = Fake::default().servers(json!({}));
    let text = "{\"mcpServers\": {\"a\": {\"b\": 1}, // one\n \"a\": {},}}";
    fake.files.borrow_mut().insert(CONFIG.into(), text.into());
    assert_eq!(fake.list_servers()["servers"], json!([{ "name": "a" }]));
    assert_has(&fake.upsert("b", entry())["message"], "\"a\" twice at line 2, column 2");
}
