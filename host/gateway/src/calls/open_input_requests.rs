//! Questions that have gone out over HTTP, whose answers come in requests of their own.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcpo_tools_protocol::{
    event::{Answer, Responder},
    raw_object::RawObject,
};
use mcpo_tools_store::keys::new_key;
use tokio::sync::oneshot;

#[derive(Clone, Default)]
pub struct OpenInputRequests(Arc<Mutex<HashMap<String, Responder>>>);

/// Takes its question out of the table when it is dropped.
struct Registration {
    input_requests: OpenInputRequests,
    id: String,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.input_requests.lock().remove(&self.id);
    }
}

impl OpenInputRequests {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Responder>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives a question an unguessable id. The future gives that id again once it is answered or withdrawn.
    pub fn open(&self, mut responder: Responder) -> io::Result<(String, impl Future<Output = String> + use<>)> {
        let id = new_key()?;
        let (sender, answered) = oneshot::channel();
        self.lock().insert(id.clone(), sender);
        let registration = Registration { input_requests: self.clone(), id: id.clone() };
        let over = async move {
            tokio::select! {
                Ok(answer) = answered => drop(responder.send(answer)),
                () = responder.closed() => {}
            }
            registration.id.clone()
        };
        Ok((id, over))
    }

    /// False if there is no such question. The answer's text goes into a message to a server, so it must be one object.
    pub fn answer(&self, id: &str, answer: Answer) -> bool {
        let checked = |text: String| RawObject::parse(&text).map(|object| object.to_string());
        let answer = match answer {
            Ok(result) => checked(result).map(Ok),
            Err(error) => checked(error).map(Err),
        };
        answer.is_some_and(|answer| self.lock().remove(id).is_some_and(|sender| sender.send(answer).is_ok()))
    }
}
