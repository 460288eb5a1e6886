//! The headers that an entry sets, which are renewed if a command has printed them.

use std::sync::{Arc, Mutex, PoisonError};

use http::{HeaderMap, HeaderName, HeaderValue};
use mcpo_tools_runtime::internal::{Launch, Remote, RestService, Runner};
use mcpo_tools_shared::{Code, Error};

use crate::{
    context::GatewayContext,
    credentials::commands::Run,
    servers::{placement::Placement, server_log::ServerLog, start_context::StartContext},
    upstream::error::RequestError,
};

pub struct EntryHeaders {
    current: Mutex<Arc<Headers>>,
    url: String,
    context: Arc<GatewayContext>,
    launch: Arc<Launch>,
    placement: Placement,
    log: ServerLog,
}

pub struct Headers {
    pub map: HeaderMap,
    /// The commands whose output they may hold.
    runs: Vec<Run>,
}

impl Headers {
    fn new(remote: &Remote, runs: Vec<Run>) -> Result<Arc<Self>, Error> {
        let mut map = HeaderMap::new();
        for (name, value) in &remote.headers {
            let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
                return Err(Code::InvalidServerConfig
                    .because(format!("its header {name} has a character that HTTP cannot carry")));
            };
            map.insert(key, value);
        }
        Ok(Arc::new(Self { map, runs }))
    }

    pub fn can_be_renewed(&self) -> bool {
        !self.runs.is_empty()
    }
}

impl EntryHeaders {
    pub fn new(start: &StartContext, remote: &Remote) -> Result<Self, Error> {
        Ok(Self {
            current: Headers::new(remote, start.runs.clone())?.into(),
            url: remote.url.clone(),
            context: start.definition.context.clone(),
            launch: start.definition.launch.clone(),
            placement: start.placement.clone(),
            log: start.log.clone(),
        })
    }

    pub fn current(&self) -> Arc<Headers> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// All requests that were refused with the same headers share one new run of each command.
    pub async fn renew(&self, refused: &Headers) -> Result<Arc<Headers>, RequestError> {
        let unsent = |error: Error| RequestError::Unsent(error.message);
        self.context.credential_commands.forget(&refused.runs);
        let (setup, runs) = self.context.prepare(&self.launch, &self.placement).await.map_err(unsent)?;
        self.log.add_secrets(setup.secrets);
        match setup.runner {
            Runner::Remote(remote) | Runner::Rest(RestService { remote, .. }) if remote.url == self.url => {
                let renewed = Headers::new(&remote, runs).map_err(unsent)?;
                *self.current.lock().unwrap_or_else(PoisonError::into_inner) = renewed.clone();
                Ok(renewed)
            }
            _ => Err(RequestError::Moved),
        }
    }
}
