//! What a report on a server says of whose it is, and of its instances.

use serde::Serialize;

use crate::{
    config::entry::sharing,
    gateway::{Instance, Overview},
    internal::Per,
};

#[derive(Default, Serialize)]
pub struct Placement {
    /// The project whose own server it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per: Option<String>,
    /// Absent for a server that all callers share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instances: Option<Vec<Instance>>,
}

impl Placement {
    pub fn new(overview: &Overview, name: &str) -> Self {
        match (overview.running(name), overview.stored(name)) {
            (Some(entry), _) => Self {
                project: entry.project.clone(),
                per: entry.per.clone(),
                instances: entry.has_own_instances().then(|| entry.instances.clone()),
            },
            (None, Some(entry)) => Self {
                project: entry.project().map(String::from),
                per: sharing::name(entry.per().unwrap_or(Per::Unset)).map(String::from),
                instances: None,
            },
            (None, None) => Self::default(),
        }
    }
}
