//! mcpo_read_result: one page of a stored body.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;

use crate::{
    context::Context,
    json::{Json, page::page},
    results,
    text::quote,
};

const DEFAULT_CHARS: usize = 20_000;
/// The keys and counts around a page's value.
const ENVELOPE_CHARS: usize = 56;

/// Reads one page of a stored body.
pub fn read_result(
    context: &Context,
    id: &str,
    pointer: Option<&str>,
    offset: Option<u32>,
    max_chars: Option<u32>,
) -> Result<impl Serialize + use<>> {
    let stored = results::load(context, id)?;
    let body = str::from_utf8(&stored).ok().and_then(|text| Json::parse(text).ok());
    let body = body.ok_or_else(|| results::not_found(context, id))?;
    let pointer = pointer.unwrap_or_default();
    let value = body.pointer(pointer).ok_or_else(|| {
        Code::InvalidPointer.because(format!("the stored body has nothing at {}", quote(pointer))).hint(
            "A pointer is empty for the whole body, or steps from it such as /items/0/name. It does not start with /body.",
        )
    })?;
    let budget = context.settings.budget(max_chars, DEFAULT_CHARS)?;
    let room = budget.saturating_sub(ENVELOPE_CHARS).max(budget / 4);
    Ok(page(value, pointer, offset.unwrap_or(0) as usize, room))
}
