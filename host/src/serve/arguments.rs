//! Takes a call's arguments around rmcp as text. rmcp would parse them into a tree, which rounds
//! large numbers and takes fifty times the memory.

use std::sync::Arc;

use mcpo_tools_protocol::{envelope::Envelope, rpc::CALL_TOOL};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Travels in a request's extensions.
#[derive(Clone)]
pub enum Arguments {
    Text(Arc<str>),
    /// The message was past the bound on its size, and was not kept.
    TooLarge,
}

#[derive(Deserialize)]
struct Parameters<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// Takes the arguments out of a message that calls a tool, and leaves `{}` in their place.
pub fn take(message: &mut Vec<u8>) -> Option<Arguments> {
    let envelope = Envelope::<Parameters>::parse_with_params(str::from_utf8(message).ok()?).ok()?;
    let text = envelope.params.as_ref()?.arguments.get();
    if envelope.method()? != CALL_TOOL || !text.starts_with('{') {
        return None;
    }
    let start = text.as_ptr().addr() - message.as_ptr().addr();
    let arguments = Arguments::Text(text.into());
    *message = [&message[..start], b"{}", &message[start + text.len()..]].concat();
    Some(arguments)
}
