//! Asks a person for each path and host that an agent wants for a confined server.

use mcpo_tools_protocol::{
    approval::{self, Verdict},
    client_info::ClientInfo,
    event::{Action, ELICIT, INPUT_TIME, InputRequest},
};
use mcpo_tools_shared::{APPROVALS_KEY, Code, Error, text};
use mcpo_tools_store::keys::new_key;
use tokio::time::timeout;

use crate::tool::Call;

/// The questions, if they are all that an edit was refused for.
pub fn wanted(refusal: &Error) -> Option<Vec<String>> {
    serde_json::from_value(refusal.details.get(APPROVALS_KEY)?.clone()).ok()
}

/// False if there is no one to ask. The error is a no.
pub async fn obtain(call: &Call, client: &ClientInfo, input_requests: &[String]) -> Result<bool, Error> {
    let Some(listener) = call.listener.as_ref().filter(|_| client.abilities.has_forms()) else { return Ok(false) };
    for words in input_requests {
        let input_request = InputRequest {
            server: call.subject().unwrap_or_default(),
            method: ELICIT.into(),
            params: approval::form(&text::revealed(words), false),
            // An approval covers only this edit, so there is nothing to remember.
            approves: Some(new_key().map_err(Error::internal)?),
        };
        let answer = timeout(INPUT_TIME, input_request.put_to(&listener.events)).await.ok().flatten();
        match answer.as_ref().and_then(Verdict::of).map(Verdict::action) {
            Some(Action::Accept) => {}
            Some(_) => {
                return Err(
                    Code::Declined.because(format!("nothing was changed, since this was not approved: {words}"))
                );
            }
            None => return Ok(false),
        }
    }
    Ok(true)
}
