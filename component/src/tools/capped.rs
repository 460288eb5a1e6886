//! Keeps a value within the result cap: what is over it is stored, and only previewed.

use std::{cmp::Reverse, collections::BTreeMap};

use mcpo_tools_shared::Result;
use serde::Serialize;

use super::images;
use crate::{
    context::Context,
    json::{Compact, Json, shrink::shrink},
    results,
    schema::{infer::infer, signature::shape},
};

const MAX_COUNTS: usize = 4;
const COUNTED_LEVELS: usize = 2;
const COUNTED_MEMBERS: usize = 50;
const MAX_KEY_BYTES: usize = 40;

#[derive(Clone, Copy)]
pub struct Cap {
    /// The most characters that are shown whole.
    pub whole: usize,
    /// How many are shown of anything longer.
    preview: usize,
}

/// These keys lead a result, since some clients pass on only its start.
#[derive(Serialize)]
pub struct Cut {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_id: Option<String>,
    truncated: bool,
    pub total_chars: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    shape: Option<String>,
    /// The lengths of its longest lists, by their JSON Pointers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    counts: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_lines: Option<usize>,
}

impl Cut {
    fn of(value: Json, result_id: Option<String>) -> Self {
        let mut lists = Vec::new();
        count_lists(value, "", COUNTED_LEVELS, &mut lists);
        lists.sort_by_key(|(_, length)| Reverse(*length));
        Self {
            result_id,
            truncated: true,
            total_chars: value.chars(),
            shape: (!value.is_string()).then(|| shape(&infer(value, Json::NULL))).flatten(),
            counts: lists.into_iter().take(MAX_COUNTS).collect(),
            total_lines: value.text().map(|text| text.lines().count()).filter(|lines| *lines > 1),
        }
    }
}

fn count_lists(value: Json, pointer: &str, levels: usize, lists: &mut Vec<(String, usize)>) {
    if value.is_array() {
        lists.push((pointer.into(), value.children().count()));
    } else if levels > 0 {
        for (key, member) in value.members().take(COUNTED_MEMBERS).filter(|(key, _)| key.len() <= MAX_KEY_BYTES) {
            count_lists(member, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), levels - 1, lists);
        }
    }
}

/// What a note calls a value, and the key that has its id.
pub struct Part(pub &'static str, pub &'static str);

impl Cap {
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self { whole: context.settings.max_result_chars()?, preview: context.settings.preview_chars()? })
    }

    pub fn lowered_to(self, whole: usize) -> Self {
        Self { whole, ..self }
    }

    pub fn is_within_preview(self, string: Json) -> bool {
        string.text().is_some_and(|text| text.chars().nth(self.preview.min(self.whole)).is_none())
    }

    pub fn apply(
        self,
        context: &Context,
        value: Compact,
        Part(part, key): Part,
        notes: &mut Vec<String>,
    ) -> (Compact<'static>, Option<Cut>) {
        if value.json().fits(self.whole) {
            return (value.into_owned(), None);
        }
        let result_id = results::store(context, value.json());
        let reading = format!("{} reads any part of it by {key}.", context.words.read_result);
        notes.push(match result_id {
            Some(_) if context.call_context.runs_scripts => format!(
                "The {part} was cut. To filter or count all of it, use `await result({key})` in {}. {reading}",
                context.words.run_script
            ),
            Some(_) => format!("The {part} was cut. {reading}"),
            None => format!("The {part} was cut, and no results folder could take the rest."),
        });
        // What cannot be read later is shown as far as it may be.
        let room = if result_id.is_some() { self.preview.min(self.whole) } else { self.whole };
        (shrink(value.json(), room), Some(Cut::of(value.json(), result_id)))
    }
}

/// Hands a value's images to a caller that takes them, and returns the value without them.
pub fn show_images(context: &Context, value: Json) -> Option<Compact<'static>> {
    if !context.call_context.shows_images {
        return None;
    }
    let host = context.platform.bundled_host()?;
    let (rest, images) = images::lift(value)?;
    for image in &images {
        host.show_image(image);
    }
    Some(rest)
}
