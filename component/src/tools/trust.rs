//! What a report on a server says of how far it can be trusted.

use serde::Serialize;

use crate::{context::Context, gateway::Overview};

#[derive(Default, Serialize)]
pub struct Trust {
    /// Absent unless the entry that runs asks for it, and false if the gateway is one that cannot confine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_tools: Option<usize>,
}

impl Trust {
    pub fn new(context: &Context, overview: &Overview, name: &str, changed_tools: usize) -> Self {
        let confined = if overview.is_reported() {
            overview.running(name).and_then(|entry| entry.confined)
        } else {
            // Either no gateway runs yet, or the one that does has not said that it confines anything.
            overview.stored(name).is_some_and(|entry| entry.is_confined()).then(|| !context.has_base_url())
        };
        Self { confined, changed_tools: (changed_tools > 0).then_some(changed_tools) }
    }
}
