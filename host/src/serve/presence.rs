//! Lets the gateway know that this client is still there, so that the instances which it uses stay, and its own end
//! with it.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use http::{Request, header::AUTHORIZATION};
use mcpo_tools_protocol::{client_info, event::Listener};
use mcpo_tools_runtime::{invoke::Invoker, sandbox::EventReader};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

const CONNECT_TIME: Duration = Duration::from_secs(5);
const RETRY_TIME: Duration = Duration::from_millis(500);

/// Keeps a request open once a gateway has asked for that. `listener` gets what those instances say between calls.
pub async fn hold(invoker: &Invoker, listener: &Listener) -> Infallible {
    let mut changes = invoker.client_changes();
    loop {
        invoker.component.http().presence_wanted.notified().await;
        let mut open = request(invoker, listener).await;
        while let Some(reading) = &mut open {
            tokio::select! {
                // A new request tells the gateway the new roots. The old one stays open until then.
                _ = changes.changed() => {}
                _ = reading => sleep(RETRY_TIME).await,
            }
            open = request(invoker, listener).await;
        }
    }
}

/// Gives the task that reads the reply.
async fn request(invoker: &Invoker, listener: &Listener) -> Option<AbortOnDropHandle<()>> {
    let target = invoker.target();
    let client = invoker.component.http().clone();
    let base_url = target.base_url?.trim_end_matches('/').to_owned();
    let request = Request::get(format!("{base_url}/@client"))
        .header(AUTHORIZATION, format!("Bearer {}", target.key?))
        .header(client_info::HEADER, target.client.to_header());
    let request = request.body(Bytes::new()).ok()?;
    let headers = request.headers().clone();
    let response = client.send(request, CONNECT_TIME).await.ok().filter(|response| response.status().is_success())?;
    let reader = EventReader { client, base_url, headers, listener: listener.clone() };
    Some(AbortOnDropHandle::new(tokio::spawn(async { drop(reader.read(response).await) })))
}
