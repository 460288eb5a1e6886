//! The HTTP+SSE transport of 2024-11-05: one stream brings all answers, and names where to POST.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, header};
use tokio::{task::JoinSet, time::timeout};
use url::Url;

use super::{
    endpoint::{EVENT_STREAM, Endpoint, Refusal, accepting, is_event_stream},
    events::{Bookmark, Event, Events},
    health,
};
use crate::{
    daemon::builtin::{
        mailbox::{Mailbox, Outbox, Outgoing},
        session::Unopened,
        trouble::Trouble,
    },
    lines::Line,
};

/// A streamable HTTP server also opens a stream, and then says nothing.
const ANNOUNCE_TIME: Duration = Duration::from_secs(5);

pub struct Sse {
    endpoint: Endpoint,
    mailbox: Arc<Mailbox>,
    messages: Url,
}

impl Sse {
    pub async fn connect(endpoint: Endpoint, mailbox: Arc<Mailbox>) -> Result<(Arc<Self>, Events), Unopened> {
        let response = endpoint.send(endpoint.request(Method::GET, &endpoint.url, accepting(EVENT_STREAM))).await?;
        if !is_event_stream(&response) {
            return Err(Trouble::from(Refusal::read(response).await).into());
        }
        let mut events = Events::new(response);
        let announced = match timeout(ANNOUNCE_TIME, events.next(&mut Bookmark::default())).await {
            Ok(Some(Event { name, data: Line::Whole(address) })) if name == "endpoint" => address,
            _ => {
                return Err(Unopened::new("its event stream names no address for messages", true));
            }
        };
        match endpoint.url.join(String::from_utf8_lossy(&announced).trim()) {
            Ok(messages) if messages.origin() == endpoint.url.origin() => {
                Ok((Arc::new(Self { endpoint, mailbox, messages }), events))
            }
            // The entry's headers would go there.
            _ => Err(Unopened::new("it wants its messages sent to another origin", false)),
        }
    }

    pub async fn carry(self: Arc<Self>, mut events: Events, mut outbox: Outbox) {
        let receiving = async {
            while let Some(event) = events.next(&mut Bookmark::default()).await {
                if event.is_message() {
                    self.mailbox.deliver(event.data).await;
                }
            }
        };
        let sending = async {
            let mut tasks = JoinSet::new();
            while let Some(message) = outbox.recv().await {
                while tasks.try_join_next().is_some() {}
                // Nothing may overtake the end of the handshake.
                if message.method == "notifications/initialized" {
                    self.clone().send(message).await;
                } else {
                    tasks.spawn(self.clone().send(message));
                }
            }
        };
        tokio::select! {
            () = receiving => {}
            () = sending => {}
        }
        self.mailbox.close("its event stream ended", 0);
    }

    async fn send(self: Arc<Self>, message: Outgoing) {
        if let Some(id) = &message.id {
            self.mailbox.mark_sent(id, 0);
        }
        let mut headers = accepting("*/*");
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let request = self.endpoint.request(Method::POST, &self.messages, headers).body(message.text);
        let trouble = match self.endpoint.send(request).await {
            // Reading the reply lets its connection be used again.
            Ok(response) => match Refusal::read(response).await {
                accepted if accepted.status.is_success() => return,
                refusal if refusal.ends_session() && message.id.is_some() => health::expired(&self.mailbox),
                refusal => refusal.into(),
            },
            Err(trouble) => trouble,
        };
        health::report(&self.mailbox, message.id.as_ref(), trouble);
    }
}
