//! Asks a stateless client of `serve --server` for its roots, which a session-based server and a project's rules need.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_protocol::{
    client_info::{ClientInfo, Root},
    raw_object::RawObject,
    rpc::{CALL_TOOL, Message},
};
use serde_json::json;

use crate::users::presence::Presence;

/// Only these may be answered with a request for input.
const ASKABLE: [&str; 3] = [CALL_TOOL, "prompts/get", "resources/read"];
const STATE: &str = "mcpo-tools roots";
/// Such a client announces no change of its roots.
const TRUST_TIME: Duration = Duration::from_secs(10);

/// By the client's id.
#[derive(Default)]
pub struct KnownRoots(Mutex<HashMap<String, (Instant, Vec<Root>)>>);

impl KnownRoots {
    /// Gives `client` its roots, and takes an answer out of `message`. The error is the result that asks for them.
    pub fn complete(&self, client: &mut ClientInfo, message: &mut Message, presence: &Presence) -> Result<(), String> {
        let Some(id) = client.id.clone().filter(|_| client.abilities.has_roots()) else { return Ok(()) };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|other, _| *other == id || presence.has(other));
        let state: Option<String> = message.params.get("requestState");
        if state.as_deref() == Some(STATE) {
            message.params.take("requestState");
            let responses = message.params.take("inputResponses").as_deref().and_then(RawObject::parse);
            let roots = responses.and_then(|all| all.get::<RawObject>("roots")?.get("roots")).unwrap_or_default();
            known.insert(id.clone(), (Instant::now(), roots));
        }
        let is_first_round = state.is_none() && message.params.raw("inputResponses").is_none();
        let roots = known.get(&id);
        if is_first_round
            && ASKABLE.contains(&&*message.method)
            && roots.is_none_or(|(time, _)| time.elapsed() > TRUST_TIME)
        {
            let requests = json!({ "roots": { "method": "roots/list", "params": {} } });
            return Err(
                json!({ "resultType": "input_required", "inputRequests": requests, "requestState": STATE }).to_string()
            );
        }
        if let Some((_, roots)) = roots {
            client.roots.clone_from(roots);
            client.take_project_from_roots();
        }
        Ok(())
    }
}
