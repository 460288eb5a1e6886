//! Exactly what one approval covers.

use std::{path::PathBuf, sync::Arc};

use mcpo_tools_protocol::raw_object::with_sorted_keys;
use mcpo_tools_runtime::internal::Launch;
use mcpo_tools_shared::rules::Approver;
use mcpo_tools_store::digest;

use crate::users::user::User;

/// Each level reads the arguments once more.
const SORTED_LEVELS: usize = 12;

#[derive(PartialEq)]
pub struct Proposal {
    pub user: User,
    pub client: Option<String>,
    pub project: Option<PathBuf>,
    /// The entry as it is now. Another program under the same name needs a new approval.
    pub launch: Arc<Launch>,
    pub tool: String,
    /// Whether the tool differs from its pin.
    pub has_changed: bool,
    pub approver: Approver,
    pub arguments: Arguments,
    /// The names and values of the instance's secrets, which a prompt masks.
    pub secrets: Vec<(String, String)>,
}

/// Two are equal whatever the order of their keys, which a model does not keep.
pub struct Arguments {
    /// As the server will get them.
    pub text: String,
    digest: String,
}

impl Arguments {
    pub fn new(text: String) -> Self {
        Self { digest: digest(&with_sorted_keys(&text, SORTED_LEVELS)), text }
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Proposal {
    /// Is the same on every replica.
    pub fn digest(&self) -> String {
        let Self { user, client, project, launch, tool, has_changed, approver, arguments, secrets: _ } = self;
        let needs_owner = *approver == Approver::Owner;
        digest(&format!(
            "{:?}",
            (user.group(), client, project, launch, tool, has_changed, needs_owner, &arguments.digest)
        ))
    }
}
