//! What a report on a server says of whose it is, and of its instances.

use mcpo_tools_shared::Result;
use serde::Serialize;

use crate::{
    config::{entry::sharing, file::Config},
    gateway::Gateway,
    internal::Per,
    json::Compact,
};

#[derive(Default, Serialize)]
pub struct Placement {
    /// The project whose own server it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per: Option<&'static str>,
    /// Absent for a server that all callers share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instances: Option<Compact<'static>>,
}

impl Placement {
    /// With a `gateway`, it asks for the instances.
    pub fn new(gateway: Option<&Result<Gateway>>, config: Option<&Config>, name: &str) -> Self {
        let Some(entry) = config.and_then(|config| config.server(name)) else { return Self::default() };
        let per = sharing::name(entry.per().unwrap_or(Per::Gateway));
        let gateway = gateway.and_then(|gateway| gateway.as_ref().ok()).filter(|_| per.is_some());
        Self {
            project: entry.project().map(String::from),
            per,
            instances: gateway.and_then(|gateway| gateway.instances(name)),
        }
    }
}
