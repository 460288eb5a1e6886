//! Refuses a request that a server might read otherwise than the gateway has.
//!
//! Go's JSON decoder, among others, matches members in any letter case. To such a server, `{"name": "echo", "Name":
//! "delete_repo"}` calls another tool than the one that was decided on.

use mcpo_tools_protocol::{
    event::{self, ErrorJson},
    rpc::INVALID_PARAMS,
};
use mcpo_tools_shared::{rules::methods, text::clip};

use crate::calls::request::PassthroughRequest;

/// The members of `params` on which a decision, an approval or the owner of a task depends.
const MEMBERS: [&str; 9] =
    ["name", "arguments", "uri", "ref", "task", "taskId", "requestState", "inputResponses", "_meta"];

/// Going through upper case also folds the long s and the Kelvin sign, as Go does. Its newer decoder can ignore `_` and
/// `-` too.
fn fold(name: &str) -> String {
    name.to_uppercase().to_lowercase().replace(['_', '-'], "")
}

fn imitated<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    if known.clone().any(|known| known == name) {
        return None;
    }
    let folded = fold(name);
    known.into_iter().find(|known| fold(known) == folded)
}

pub fn check(request: &PassthroughRequest) -> Result<(), ErrorJson> {
    let method = imitated(&request.method, methods::known()).map(|known| (request.method.as_str(), known));
    let member = || request.params.keys().find_map(|key| Some((key, imitated(key, MEMBERS.into_iter())?)));
    match method.or_else(member) {
        Some((given, known)) => {
            Err(event::error(INVALID_PARAMS, &format!("A server might take {:?} for {known:?}", clip(given))))
        }
        None => Ok(()),
    }
}
