//! What each method of MCP is to the rules.

/// These carry no data of a server's beyond what a caller that may see the server is told anyway. A task can only be
/// followed by the client that began it.
const SESSION_METHODS: [&str; 11] = [
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "logging/setLevel",
    "resources/unsubscribe",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
    "tasks/cancel",
];

/// Each method that reads resources or prompts, and the method whose rules it follows too. mcpo's routes offer only
/// the latter, so this makes a rule mean the same there and at an MCP endpoint.
const DATA_METHODS: [(&str, &str); 7] = [
    ("resources/list", "resources/list"),
    ("resources/templates/list", "resources/list"),
    ("resources/read", "resources/read"),
    ("resources/subscribe", "resources/read"),
    ("prompts/list", "prompts/list"),
    ("prompts/get", "prompts/get"),
    ("completion/complete", "completion/complete"),
];

/// Whether a method only keeps a session going, so that no rule about tools applies to it.
pub fn is_for_session(method: &str) -> bool {
    SESSION_METHODS.contains(&method)
}

/// Whether a method reads resources or prompts. mcpo's routes offer some of these as tools.
pub fn is_for_data(method: &str) -> bool {
    principal(method).is_some()
}

/// Whether the history and the audit log get a line for a request. Clients list, subscribe and complete by themselves.
pub fn is_recorded(method: &str) -> bool {
    ["resources/read", "prompts/get"].contains(&method) || !(is_for_session(method) || is_for_data(method))
}

/// The methods that read resources or prompts.
pub(super) fn for_data() -> impl Iterator<Item = &'static str> + Clone {
    DATA_METHODS.into_iter().map(|(method, _)| method)
}

/// Every method that has a meaning to the rules.
pub fn known() -> impl Iterator<Item = &'static str> + Clone {
    SESSION_METHODS.into_iter().chain(for_data()).chain(["tools/call"])
}

/// The method whose rules this one follows too. `None` unless it reads resources or prompts.
pub(super) fn principal(method: &str) -> Option<&'static str> {
    DATA_METHODS.into_iter().find(|(name, _)| *name == method).map(|(_, principal)| principal)
}
