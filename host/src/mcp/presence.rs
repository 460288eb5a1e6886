//! Lets the gateway know that this client is still there, so that its own instances of servers end with it.

use std::{convert::Infallible, time::Duration};

use tokio::time::sleep;
use url::Url;

use crate::{
    client_info,
    http::{Clients, Peer},
    invoke::Invoker,
    target::Target,
};

const CONNECT_TIME: Duration = Duration::from_secs(5);
const RETRY_TIME: Duration = Duration::from_millis(500);

/// Keeps a request open once a gateway has asked for that.
pub async fn hold(invoker: &Invoker) -> Infallible {
    let (clients, mut changes) = (Clients::default(), invoker.client_changes());
    loop {
        invoker.component.presence_wanted().await;
        let mut open = request(&clients, &invoker.target()).await;
        while let Some(response) = &mut open {
            tokio::select! {
                // A new request tells the gateway the new roots. The old one stays open until then.
                _ = changes.changed() => {}
                () = async { while let Ok(Some(_)) = response.chunk().await {} } => sleep(RETRY_TIME).await,
            }
            open = request(&clients, &invoker.target()).await;
        }
    }
}

async fn request(clients: &Clients, target: &Target) -> Option<reqwest::Response> {
    let url = Url::parse(&format!("{}/@client", target.base_url.as_ref()?.trim_end_matches('/'))).ok()?;
    let request = clients.get(&url, CONNECT_TIME, Peer::Service).ok()?.get(url).bearer_auth(target.key.as_ref()?);
    request.header(client_info::HEADER, target.client.to_header()?).send().await.ok()?.error_for_status().ok()
}
