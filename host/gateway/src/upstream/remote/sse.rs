//! The HTTP+SSE transport of 2024-11-05: one stream brings all answers, and names where to POST.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, header};
use mcpo_tools_protocol::lines::Line;
use tokio::{task::JoinSet, time::timeout};
use url::Url;

use super::{
    endpoint::{EVENT_STREAM, Endpoint, Outbound, accepting, is_event_stream},
    events::{Event, Events, Resumption},
    health,
};
use crate::upstream::{dispatcher::Dispatcher, error::RequestError, handshake::HandshakeError, outbox::Outgoing};

/// A streamable HTTP server also opens a stream, and then says nothing.
const ANNOUNCE_TIME: Duration = Duration::from_secs(5);

pub struct Sse {
    endpoint: Endpoint,
    dispatcher: Arc<Dispatcher>,
    messages: Url,
}

impl Sse {
    pub async fn connect(
        endpoint: Endpoint,
        dispatcher: Arc<Dispatcher>,
    ) -> Result<(Arc<Self>, Events), HandshakeError> {
        let response = endpoint.send(Outbound::new(Method::GET, &endpoint.url, accepting(EVENT_STREAM))).await?;
        if !is_event_stream(&response) {
            return Err(RequestError::from(endpoint.read_refusal(response).await).into());
        }
        let mut events = Events::new(response);
        let announced = match timeout(ANNOUNCE_TIME, events.next(&mut Resumption::default())).await {
            Ok(Some(Event { name, data: Line::Whole(address) })) if name == "endpoint" => address,
            _ => {
                return Err(HandshakeError::new("its event stream names no address for messages", true));
            }
        };
        match endpoint.url.join(String::from_utf8_lossy(&announced).trim()) {
            Ok(messages) if messages.origin() == endpoint.url.origin() => {
                Ok((Arc::new(Self { endpoint, dispatcher, messages }), events))
            }
            // The entry's headers would go there.
            _ => Err(HandshakeError::new("it wants its messages sent to another origin", false)),
        }
    }

    pub async fn run(self: Arc<Self>, mut events: Events) {
        let receiving = async {
            while let Some(event) = events.next(&mut Resumption::default()).await {
                if event.is_message() {
                    self.dispatcher.deliver(event.data).await;
                }
            }
        };
        let sending = async {
            let mut tasks = JoinSet::new();
            loop {
                let message = self.dispatcher.outbox.next().await;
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
        self.dispatcher.close("its event stream ended", 0);
    }

    async fn send(self: Arc<Self>, message: Outgoing) {
        let time = message.send_time();
        let abandoned = message.abandoned.clone();
        let _ = timeout(time, abandoned.run_until_cancelled(self.post(message))).await;
    }

    async fn post(&self, message: Outgoing) {
        if let Some(id) = &message.id {
            self.dispatcher.mark_sent(id, 0);
        }
        let mut headers = accepting("*/*");
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let id = message.id;
        let has_begun = self.dispatcher.state().version.is_some();
        let request = Outbound::post(&self.messages, message, headers);
        let error = match self.endpoint.send(request).await {
            // Reading the reply lets its connection be used again.
            Ok(response) => match self.endpoint.read_refusal(response).await {
                accepted if accepted.status.is_success() => return,
                refusal if refusal.status == 404 && !has_begun => RequestError::Unsent(format!(
                    "it wants its messages sent to {}, which gives 404. A proxy before it may need its path prefix there",
                    self.messages.path()
                )),
                refusal if refusal.ends_session() && id.is_some() => health::expired(&self.dispatcher),
                refusal => refusal.into(),
            },
            Err(error) => error,
        };
        health::report(&self.dispatcher, id.as_ref(), error);
    }
}
