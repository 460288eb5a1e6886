//! Bodies that were too large to return, one file of compact JSON each.

use std::io::ErrorKind;

use crate::{
    context::Context,
    error::{Code, Error, Result},
    json::Json,
    limits::REPLY_BYTES,
    text::quote,
};

const ID_DIGITS: usize = 32;
/// As a JSON string, a byte of text can take six.
const STORED_BYTES: usize = 6 * REPLY_BYTES + 2;

fn path(context: &Context, id: &str) -> Option<String> {
    Some(format!("{}/{id}.json", context.setting("MCPO_RESULTS_DIR")?))
}

/// Returns the new id. The tool has run by now, so a folder that fails costs only the id.
pub fn store(context: &Context, body: Json) -> Option<String> {
    let id = format!("{:0ID_DIGITS$x}", context.platform.random());
    context.platform.write(&path(context, &id)?, body.as_str().as_bytes()).ok()?;
    Some(id)
}

pub fn load(context: &Context, id: &str) -> Result<Vec<u8>> {
    let well_formed = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let path = path(context, id).filter(|_| well_formed).ok_or_else(|| not_found(id))?;
    match context.platform.read(&path, STORED_BYTES) {
        Ok(file) => Ok(file.bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(not_found(id)),
        Err(error) => Err(Error::io("read", "the stored result", &error)),
    }
}

pub fn not_found(id: &str) -> Error {
    Code::ResultNotFound
        .because(format!("there is no stored result {}", quote(id)))
        .hint("Use the result_id of a truncated mcpo_call_tool result. Stored results expire.")
}
