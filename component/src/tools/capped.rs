//! Keeps a value within the result cap: what is over it is stored, and only previewed.

use serde::Serialize;

use super::images;
use crate::{
    context::Context,
    error::Result,
    json::{Compact, Json, shrink::shrink},
    results,
};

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
            Some(_) if context.facts.runs_scripts => format!(
                "The {part} was cut. To filter or count all of it, use `await result({key})` in {}. {reading}",
                context.words.run_script
            ),
            Some(_) => format!("The {part} was cut. {reading}"),
            None => format!("The {part} was cut, and no results folder could take the rest."),
        });
        // What cannot be read later is shown as far as it may be.
        let room = if result_id.is_some() { self.preview.min(self.whole) } else { self.whole };
        (shrink(value.json(), room), Some(Cut { result_id, truncated: true, total_chars: value.json().chars() }))
    }
}

/// Hands a value's images to a caller that takes them, and returns the value without them.
pub fn show_images(context: &Context, value: Json) -> Option<Compact<'static>> {
    if !context.facts.shows_images {
        return None;
    }
    let host = context.platform.bundled_host()?;
    let (rest, images) = images::lift(value)?;
    for image in &images {
        host.show_image(image);
    }
    Some(rest)
}
