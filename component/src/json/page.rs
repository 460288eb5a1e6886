//! Cuts a value into pages that together hold all of it.

use serde::Serialize;

use super::{
    shrink::shrink,
    value::{Child, Compact, Json, fitting, size},
};
use crate::text::head;

#[derive(Serialize)]
pub struct Page {
    value: Compact<'static>,
    next_offset: Option<usize>,
    total: usize,
    #[serde(flatten)]
    shrunk: Option<Shrunk>,
}

/// Present when the page's one item did not fit.
#[derive(Serialize)]
struct Shrunk {
    truncated: bool,
    pointer: String,
}

/// The page of compact `json`, which stands at `pointer`, from `offset` on. Whatever the budget, it
/// holds at least one item or character, so that paging ends.
pub fn page(json: Json, pointer: &str, offset: usize, budget: usize) -> Page {
    let room = budget.saturating_sub(2);
    let next_offset = |taken: usize, total: usize| {
        let next = offset.saturating_add(taken);
        (next < total).then_some(next)
    };
    if let Some(text) = json.text() {
        let rest = &text[head(&text, offset).len()..];
        let part = std::cmp::max(fitting(rest, room), head(rest, 1));
        let total = text.chars().count();
        Page { value: Compact::of(part), next_offset: next_offset(part.chars().count(), total), total, shrunk: None }
    } else if json.is_array() || json.is_object() {
        let (parts, shrunk) = children(json, pointer, offset, room);
        let inner = parts.join(",");
        let text = if json.is_array() { format!("[{inner}]") } else { format!("{{{inner}}}") };
        let total = json.children().count();
        Page { value: Compact(text.into()), next_offset: next_offset(parts.len(), total), total, shrunk }
    } else {
        Page { value: Compact(json.as_str().to_owned().into()), next_offset: None, total: 1, shrunk: None }
    }
}

fn children(json: Json, pointer: &str, offset: usize, mut room: usize) -> (Vec<String>, Option<Shrunk>) {
    let mut parts = Vec::new();
    for Child { key, value } in json.children().skip(offset) {
        let label = key.map(|key| format!("{}:", key.as_str())).unwrap_or_default();
        let left = room.saturating_sub(label.chars().count());
        let opens = value.as_str().starts_with(['"', '[', '{']);
        if value.fits(left) || (parts.is_empty() && !opens) {
            room = left.saturating_sub(value.chars() + 1);
            parts.push(label + value.as_str());
        } else if parts.is_empty() {
            let step = match key.and_then(Json::text) {
                Some(key) => key.replace('~', "~0").replace('/', "~1"),
                None => offset.to_string(),
            };
            let shrunk = Shrunk { truncated: true, pointer: format!("{pointer}/{step}") };
            let value = shrink(value, left.saturating_sub(size(&shrunk)));
            return (vec![label + value.json().as_str()], Some(shrunk));
        } else {
            break;
        }
    }
    (parts, None)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::testing;

    /// Reads a value as a client would, following `next_offset` and every `pointer`.
    fn read_all(stored: Json, pointer: &str, budget: usize) -> Value {
        let mut all = None;
        let mut offset = Some(0);
        while let Some(from) = offset {
            let page = page(stored.pointer(pointer).unwrap(), pointer, from, budget);
            let mut part = page.value.to_value().unwrap();
            if let Some(Shrunk { pointer: inner, .. }) = &page.shrunk {
                let step = if part.is_array() { "/0" } else { &inner[pointer.len()..] };
                *part.pointer_mut(step).unwrap() = read_all(stored, inner, budget);
            }
            match (&mut all, part) {
                (Some(Value::String(all)), Value::String(part)) => all.push_str(&part),
                (Some(Value::Array(all)), Value::Array(part)) => all.extend(part),
                (Some(Value::Object(all)), Value::Object(part)) => {
                    assert!(part.keys().all(|key| !all.contains_key(key)));
                    all.extend(part);
                }
                (all, part) => assert!(all.replace(part).is_none()),
            }
            offset = page.next_offset;
        }
        all.unwrap()
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn paging_returns_everything_exactly_once(value in testing::json(), budget in 0..400_usize) {
            let stored = Compact::of(&value);
            prop_assert_eq!(read_all(stored.json(), "", budget).to_string(), value.to_string());
        }
    }
}
