//! Turns an entry into one that mcpo runs, and lists what was changed.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{
    dialect::reshape,
    draft::Draft,
    foreign::{self, Found},
    keys::is_entry,
    kind::ServerKind,
    replacement, transport, validate,
};
use crate::{
    config::{secrets, strings::invalid},
    text::quote,
    words::Words,
};

pub struct Normalised {
    pub kind: ServerKind,
    pub entry: Value,
    pub changes: Vec<String>,
    /// The keys that come from the entry being replaced.
    pub kept: Vec<&'static str>,
}

/// Normalises what was pasted for one server, which may be a whole snippet around its entry.
pub fn normalise_pasted(pasted: &Value, stored: Option<&Value>, words: &Words) -> Result<Normalised> {
    let servers = if is_entry(pasted) { Vec::new() } else { foreign::servers(pasted) };
    match servers.as_slice() {
        [] => normalise(pasted, stored),
        [Found { name, entry, .. }] => {
            let mut normalised = normalise(entry, stored)?;
            normalised.changes.insert(0, format!("took the entry {} out of the snippet", quote(name)));
            Ok(normalised)
        }
        several => {
            let problem = format!("the text holds {} servers: upsert takes one, import takes many", several.len());
            Err(invalid(problem).hint(format!("Pass it to {}.", words.import)))
        }
    }
}

/// `stored` is the entry being replaced, whose secrets stand in for masks, and whose rules are kept.
pub fn normalise(entry: &Value, stored: Option<&Value>) -> Result<Normalised> {
    let mut draft = reshape(entry.clone())?;
    let stored = stored.unwrap_or(&Value::Null);
    let reshaped = reshape(stored.clone()).map_or_else(|_| stored.clone(), |reshaped| reshaped.entry.into());
    let restored = secrets::restore(&mut draft.entry, &reshaped)?;
    draft.changes.extend(restored);
    let kept = replacement::keep_rules(&mut draft, entry, stored)?;
    Ok(Normalised { kept, ..finish(draft)? })
}

/// Normalises an entry of the file itself, in which a `***` is literal text and not a mask.
pub fn parse_stored(entry: Value) -> Result<Normalised> {
    finish(reshape(entry)?)
}

/// As [`parse_stored`], for a caller that needs only the entry.
pub fn normalise_stored(entry: Value) -> Result<Value> {
    Ok(parse_stored(entry)?.entry)
}

fn finish(mut draft: Draft) -> Result<Normalised> {
    let kind = transport::settle(&mut draft)?;
    let entry = Value::from(draft.entry);
    validate::check(kind, &entry)?;
    Ok(Normalised { kind, entry, changes: draft.changes, kept: Vec::new() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        config::entry::keys::{self, Check},
        testing,
        words::FOR_MODELS,
    };

    fn entries() -> impl Strategy<Value = Value> {
        let keys =
            "command|command|url|args|env|type|headers|serverUrl|environment|enabled|path|oauth|disabled_tools|A";
        let strings = "npx|npx -y 'a b'|A=1 uvx x|https://u:p@h/sse\\?k=é|http|stdio|local|\\*\\*\\*|--token|A=1|\\{env:A\\}|\\$\\{A|é \"";
        let value = testing::json_of(keys, strings).boxed();
        let value = prop_oneof![2 => strings.prop_map(Value::from), 1 => value];
        proptest::collection::vec((keys, value), 0..4).prop_map(Value::from_iter)
    }

    #[test]
    fn a_value_that_fails_its_check_is_refused_by_the_name_of_its_key() {
        for key in keys::all().filter(|key| !matches!(key.check, Check::Any)) {
            let mut entry = if key.defines().is_some() { json!({}) } else { json!({ "command": "notes" }) };
            entry[key.name] = json!([[]]);
            let message = normalise_stored(entry).unwrap_err().message;
            assert!(message.contains(key.name), "{}: {message}", key.name);
        }
    }

    #[test]
    fn a_remote_server_cannot_be_confined() {
        let error = normalise_stored(json!({ "url": "http://127.0.0.1:1", "confine": true })).unwrap_err();
        assert_eq!(error.message, "confine is for a local program, and this server is remote");
    }

    #[test]
    fn a_number_is_masked_under_an_alias_too() {
        let masked = secrets::mask(&json!({ "http_headers": { "Pin": 1234 } }));
        assert_eq!(masked, json!({ "http_headers": { "Pin": "***" } }));
    }

    #[test]
    fn masks_find_their_secrets_after_an_edit() {
        let stored = json!({ "command": "x", "args": ["--token", "t", "--password", "p", "https://u:w@h/a?k=v"] });
        let edited = json!({ "command": "x", "args": ["-v", "--password", "***", "https://***@h/b?n=1&k=***", "--token", "***"] });
        let restored = normalise(&edited, Some(&stored)).unwrap().entry;
        assert_eq!(restored["args"], json!(["-v", "--password", "p", "https://u:w@h/b?n=1&k=v", "--token", "t"]));
    }

    #[test]
    fn a_mask_after_a_masked_flag_finds_its_secret() {
        let stored = json!({ "command": "x", "args": ["--token=a", "ghp_0123456789", "-H", "-key", "b"] });
        assert_eq!(normalise(&secrets::mask(&stored), Some(&stored)).unwrap().entry, stored);
    }

    #[test]
    fn one_mask_for_two_secrets_is_ambiguous() {
        let stored = json!({ "command": "x", "args": ["-H", "A: 1", "-H", "B: 2"] });
        let edited = json!({ "command": "x", "args": ["-H", "***"] });
        assert!(normalise(&edited, Some(&stored)).err().unwrap().message.contains("unclear"));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn an_accepted_entry_starts_mcpo_and_survives_masking(given in entries()) {
            let Ok(draft) = normalise_pasted(&given, None, &FOR_MODELS) else { return Ok(()) };
            let stored = draft.entry;
            prop_assert_eq!(validate::stops_mcpo(&stored), None);
            prop_assert_eq!(draft.changes.is_empty(), stored == given);

            let again = normalise(&secrets::mask(&stored), Some(&stored));
            prop_assert_eq!(again.map(|draft| draft.entry).map_err(|error| error.message), Ok(stored));
        }
    }
}
