//! Large input costs memory in proportion to its text, whatever it is made of.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use serde_json::json;

use super::fake::{CONFIG, Fake, reply, spec_with};
use crate::{launch::plan, limits};

/// The cost is linear, so this shows what the largest input would, and runs quickly unoptimised.
const INPUT_BYTES: usize = 256 << 10;

thread_local! {
    static IN_USE: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// A counting allocator. The default `realloc` is kept, which counts the old block and the new one together.
struct Counting;

#[allow(unsafe_code, reason = "an allocator has no safe interface")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_USE.set(IN_USE.get() + layout.size().cast_signed());
        PEAK.set(PEAK.get().max(IN_USE.get()));
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.set(IN_USE.get() - layout.size().cast_signed());
        // SAFETY: the block came from `System`, through `alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[track_caller]
fn assert_within<T>(times: usize, input: &str, work: impl FnOnce() -> T) -> T {
    let before = IN_USE.get();
    PEAK.set(before);
    let outcome = work();
    let used = (PEAK.get() - before).cast_unsigned();
    assert!(used <= times * input.len(), "{used} bytes for {} bytes of {}", input.len(), &input[..60]);
    outcome
}

/// Numbered items, with commas between them, up to the input's size.
fn many(item: impl Fn(usize) -> String) -> String {
    let mut text = item(0);
    for index in 1.. {
        if text.len() >= INPUT_BYTES {
            break;
        }
        text.extend([",", &item(index)]);
    }
    text
}

#[test]
fn arguments_never_become_a_tree() {
    let item = json!({ "properties": { "a": { "type": "integer" } } });
    let properties = json!({
        "list": { "type": "array", "items": item },
        "map": { "type": "object", "additionalProperties": item },
    });
    let numbers = many(|_| "1".into());
    for arguments in [
        format!(r#"{{"list":[{numbers}]}}"#),
        format!(r#"{{"list":"[{numbers}]"}}"#),
        format!(r#"{{"list":[{}]}}"#, many(|_| r#"{"a":1}"#.into())),
        format!(r#"{{"list":[{}]}}"#, many(|_| r#""{}""#.into())),
        format!(r#"{{"map":{{{}}}}}"#, many(|index| format!(r#""{index}":{{}}"#))),
    ] {
        let properties = properties.clone();
        let fake = Fake::default().gateway(move |line, _| {
            if line.starts_with("GET") { spec_with(properties.clone()) } else { reply(200, 1) }
        });
        assert_eq!(assert_within(5, &arguments, || fake.call("t", &arguments))["status_code"], 200);
    }
}

#[test]
fn a_config_is_planned_and_read_without_becoming_a_tree() {
    let string = "x".repeat(INPUT_BYTES);
    let numbers = many(|_| "1".into());
    for config in [
        format!(r#"{{"mcpServers":{{"s":{{"command":"{string}"}}}}}}"#),
        format!(r#"{{"mcpServers":{{"s":{{"command":"x","notes":[{numbers}]}}}}}}"#),
        format!(r#"{{"mcpServers":{{"s":{{"command":"x","args":[{numbers}]}}}}}}"#),
        format!(r#"/* mine */ {{"other":[{numbers},],"mcpServers":{{"s":{{}}}}}}"#),
        format!(r#"{{"mcpServers":{{{}}}}}"#, many(|index| format!(r#""{index}":{{"disabled":true}}"#))),
    ] {
        assert_within(7, &config, || plan(config.clone().into(), &[])).unwrap();
        let fake = Fake::default().servers(json!({})).gateway(|_, _| reply(200, 1));
        fake.files.borrow_mut().insert(CONFIG.into(), config.clone().into());
        assert_within(7, &config, || fake.call("t", "{}"));
    }
}

#[test]
fn a_plan_for_more_servers_than_could_run_is_refused() {
    let entries: Vec<_> = (0..=limits::SERVERS).map(|index| format!(r#""{index}":0"#)).collect();
    let config = format!(r#"{{"mcpServers":{{{}}}}}"#, entries.join(","));
    assert!(plan(config.into(), &[]).unwrap_err().message.contains("over the limit"));
}
