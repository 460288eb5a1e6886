//! Bodies that were too large to return, one file of compact JSON each.

use std::io::ErrorKind;

use mcpo_tools_shared::{Code, Error, Result};

use crate::{context::Context, json::Json, limits::REPLY_BYTES, text::quote};

const ID_DIGITS: usize = 32;
/// As a JSON string, a byte of text can take six.
const STORED_BYTES: usize = 6 * REPLY_BYTES + 2;

fn path(context: &Context, id: &str) -> Option<String> {
    let folder = context.settings.results_dir.as_ref()?;
    Some(format!("{folder}/{id}.json"))
}

/// Returns the new id. The tool has run by now, so a folder that fails costs only the id.
pub fn store(context: &Context, body: Json) -> Option<String> {
    let bytes = body.as_str().as_bytes();
    match context.platform.bundled_host() {
        Some(host) => host.store_result(bytes),
        None => write(context, bytes),
    }
}

fn write(context: &Context, bytes: &[u8]) -> Option<String> {
    let id = format!("{:0ID_DIGITS$x}", context.platform.random());
    let path = path(context, &id)?;
    if context.platform.write(&path, bytes).is_err() {
        // A partial file would keep a full folder full.
        context.platform.remove(&path);
        return None;
    }
    Some(id)
}

pub fn load(context: &Context, id: &str) -> Result<Vec<u8>> {
    let well_formed = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let path = match path(context, id) {
        Some(path) if well_formed => path,
        _ => return Err(not_found(context, id)),
    };
    match context.platform.read(&path, STORED_BYTES) {
        Ok(file) => Ok(file.bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(not_found(context, id)),
        Err(error) => Err(Error::io("read", "the stored result")(error)),
    }
}

pub fn not_found(context: &Context, id: &str) -> Error {
    Code::ResultNotFound
        .because(format!("there is no stored result {}", quote(id)))
        .hint(format!("Use the result_id of a truncated {} result. Stored results expire.", context.words.call))
}
