//! Shrinks any JSON to a budget, keeping its shape and its first items.

use super::value::{Child, Compact, Json, fitting, to_string};
use crate::text::head;

/// Levels below this become a bare marker. Each level scans its text again.
const MAX_LEVELS: usize = 12;
/// An object's members each get about this much before later ones are left out.
const MIN_SHARE: usize = 60;
const MAX_MEDIA_TYPE_CHARS: usize = 140;

/// The most of compact `json` that fits in `budget` characters. No value is shorter than `""`.
pub fn shrink(json: Json, budget: usize) -> Compact<'static> {
    Compact(fit(json, budget, MAX_LEVELS).into())
}

fn fit(json: Json, budget: usize, levels: usize) -> String {
    if json.fits(budget) {
        return json.as_str().to_owned();
    }
    let shrunk = match json.text() {
        Some(text) => Some(string(&text, budget)),
        None if levels == 0 => None,
        None if json.is_array() => Some(array(json, budget, levels - 1)),
        None if json.is_object() => Some(object(json, budget, levels - 1)),
        None => None,
    };
    shrunk.unwrap_or_else(|| to_string(fitting("…", budget.saturating_sub(2))))
}

/// Says what is missing, and the `offset` at which mcpo_read_result finds it.
fn missing(kept: usize, total: usize, units: &str) -> String {
    format!("({} more {units} from offset {kept})", total - kept)
}

/// The most characters that [`missing`] gives.
fn longest_marker(total: usize, units: &str) -> usize {
    missing(total, 2 * total, units).len()
}

fn string(text: &str, budget: usize) -> String {
    let room = budget.saturating_sub(2);
    let total = text.chars().count();
    let reserved = "… ".chars().count() + longest_marker(total, "characters");
    // Escapes in the original can be all that made it too long.
    if fitting(text, room).len() == text.len() {
        to_string(text)
    } else if let Some(description) = described(text) {
        to_string(fitting(&description, room))
    } else if room >= 2 * reserved {
        let kept = fitting(text, room - reserved);
        // Whole lines, unless that would lose most of the room.
        let kept = kept.rfind('\n').filter(|end| *end >= kept.len() / 2).map_or(kept, |end| &kept[..=end]);
        to_string(&format!("{kept}… {}", missing(kept.chars().count(), total, "characters")))
    } else if room > 0 {
        to_string(&format!("{}…", fitting(text, room - 1)))
    } else {
        to_string("")
    }
}

/// What stands for a `data:` URI, since a piece of base64 is of no use.
fn described(text: &str) -> Option<String> {
    let (media_type, _) = head(text, MAX_MEDIA_TYPE_CHARS).strip_prefix("data:")?.split_once(";base64,")?;
    let (_, base64) = text.split_once(";base64,")?;
    Some(format!("[{media_type}, {} bytes, not shown]", base64.trim_end_matches('=').len() as u64 * 3 / 4))
}

/// Whole items from the start; the next one shrunk if they leave most of the room.
fn array(json: Json, budget: usize, levels: usize) -> String {
    let total = json.children().count();
    let reserved = if total > 1 { "\"… \"".chars().count() + longest_marker(total, "items") } else { 0 };
    let Some(mut room) = budget.checked_sub(2 + reserved) else {
        return "[]".to_owned();
    };
    let mut items = Vec::new();
    for Child { value, .. } in json.children() {
        if room > 0 && value.fits(room - 1) {
            room -= value.chars() + 1;
            items.push(value.as_str().to_owned());
        } else {
            if room > 2 && (items.is_empty() || room > budget / 2) {
                items.push(fit(value, room - 1, levels));
            }
            break;
        }
    }
    if items.len() < total && reserved > 0 {
        items.push(format!("\"… {}\"", missing(items.len(), total, "items")));
    }
    format!("[{}]", items.join(","))
}

/// As many members as can have a useful share, small values whole, large ones sharing the rest.
fn object(json: Json, budget: usize, levels: usize) -> String {
    let total = json.children().count();
    let reserved = r#""…":"""#.chars().count() + longest_marker(total, "members");
    let Some(mut room) = budget.checked_sub(2 + reserved) else {
        return "{}".to_owned();
    };
    let mut members = Vec::new();
    let mut promised = 0;
    for Child { key, value } in json.children() {
        let Some(key) = key else { break };
        let punctuated = key.chars() + 2;
        let size = value.chars();
        let least = size.min(if members.is_empty() { 2 } else { MIN_SHARE });
        if punctuated + promised + least > room {
            break;
        }
        room -= punctuated;
        promised += size.min(MIN_SHARE).min(room - promised);
        members.push((key, value, size));
    }

    let mut by_size: Vec<_> = (0..members.len()).collect();
    by_size.sort_by_key(|index| members[*index].2);
    let mut shown = vec![String::new(); members.len()];
    for (done, index) in by_size.into_iter().enumerate() {
        let (key, value, _) = members[index];
        let value = fit(value, room / (members.len() - done), levels);
        room = room.saturating_sub(value.chars().count());
        shown[index] = format!("{}:{value}", key.as_str());
    }
    if shown.len() < total {
        shown.push(format!(r#""…":"{}""#, missing(shown.len(), total, "members")));
    }
    format!("{{{}}}", shown.join(","))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing;

    fn shrunk(value: &Value, budget: usize) -> Value {
        shrink(Compact::of(value).json(), budget).to_value().unwrap()
    }

    #[test]
    fn the_shape_and_the_first_items_survive() {
        let rows: Vec<_> = (0..1000).map(|id| json!({ "id": id })).collect();
        let small = shrunk(&json!({ "rows": rows, "log": "x".repeat(9000), "next": "abc" }), 300);
        assert_eq!(small["rows"][1], json!({ "id": 1 }));
        let (marker, kept) = small["rows"].as_array().unwrap().split_last().unwrap();
        assert_eq!(*marker, format!("… ({} more items from offset {})", 1000 - kept.len(), kept.len()));
        assert!(small["log"].as_str().unwrap().starts_with("xxxx"));
        assert_eq!(small["next"], "abc");
    }

    #[test]
    fn a_data_uri_is_described_and_never_cut() {
        let sound = format!("data:audio/wav;base64,{}QQ==", "QUJD".repeat(1000));
        let small = shrunk(&json!({ "sound": sound, "icon": "data:image/png;base64,QQ==" }), 300);
        assert_eq!(
            small,
            json!({ "sound": "[audio/wav, 3001 bytes, not shown]", "icon": "data:image/png;base64,QQ==" })
        );
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_value_fits_any_budget(value in testing::json(), budget in 2..900_usize) {
            let small = shrink(Compact::of(&value).json(), budget);
            prop_assert!(small.to_value().is_ok());
            prop_assert!(small.json().chars() <= budget, "{small:?}");
        }
    }
}
