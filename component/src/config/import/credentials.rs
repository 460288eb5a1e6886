//! Whatever supplies a server's credentials is carried over, or named as missing.

use serde_json::Value;

use crate::config::{
    entry::{draft::Draft, keys, kind::ServerKind, variables::is_name},
    strings::Object,
};

/// Our key within `oauth`, and where each client has the same.
const OAUTH: [(&str, &[&str]); 7] = [
    ("client_id", &["/oauth/client_id", "/oauth/clientId", "/auth/CLIENT_ID"]),
    ("client_secret", &["/oauth/client_secret", "/oauth/clientSecret", "/auth/CLIENT_SECRET"]),
    ("scope", &["/oauth/scope", "/oauth/scopes", "/auth/scopes", "/scopes"]),
    ("callback_port", &["/oauth/callback_port", "/oauth/callbackPort", "/mcp_oauth_callback_port"]),
    ("issuer", &["/oauth/issuer"]),
    ("resource", &["/oauth/resource"]),
    ("authorize_params", &["/oauth/authorize_params"]),
];
const REDIRECTS: [&str; 3] = ["/oauth/redirectUri", "/oauth/redirect_uri", "/oauth/callback_url"];
/// Keys that get credentials in a way that only their own client can.
const OUT_OF_REACH: [&str; 4] =
    ["/authProviderType", "/oauth/tokenUrl", "/oauth/authServerMetadataUrl", "/oauth_resource"];

/// Returns the warnings.
pub fn carry(draft: &mut Draft, config: &Value) -> Vec<String> {
    let mut given = Value::from(draft.entry.clone());
    // Codex has one port for all servers.
    given["mcp_oauth_callback_port"] = match keys::kind_in(&draft.entry) {
        Ok(ServerKind::Remote) => config["mcp_oauth_callback_port"].clone(),
        Ok(ServerKind::Local | ServerKind::Rest) | Err(_) => Value::Null,
    };
    let unmet =
        OUT_OF_REACH.iter().filter(|pointer| given.pointer(pointer).is_some_and(|value| value != "dynamic_discovery"));
    let mut warnings: Vec<_> = unmet
        .map(|pointer| {
            format!(
                "its credentials may be missing, since nothing here follows {}: use a header, or log in",
                &pointer[1..].replace('/', ".")
            )
        })
        .collect();
    // `server_url` marks mcpo's own form.
    if given.pointer("/oauth/server_url").is_none() && carry_oauth(draft, &given) {
        warnings.push("its sign-in stays with the other client: run `mcpo-tools login` for it".into());
    }
    if let Some(token) = draft.entry.shift_remove("bearer_token").as_ref().and_then(Value::as_str) {
        set(draft, "headers", "Authorization", format!("Bearer {token}"));
        draft.note("turned bearer_token into a header");
    }
    if let Some(Value::Array(passed)) = draft.entry.shift_remove("env_vars") {
        let names = passed.iter().filter_map(|item| item.as_str().or(item["name"].as_str()));
        for name in names.filter(|name| is_name(name)) {
            set(draft, "env", name, format!("${{{name}}}"));
        }
        draft.note("turned env_vars into variables in env");
    }
    warnings
}

/// Whether the entry signs in.
fn carry_oauth(draft: &mut Draft, given: &Value) -> bool {
    let find = |pointers: &[&str]| {
        pointers.iter().find_map(|pointer| given.pointer(pointer).filter(|value| !value.is_null())).cloned()
    };
    let joined = |value: Value| match value.as_array() {
        Some(words) => words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").into(),
        None => value,
    };
    let mut oauth: Object =
        OAUTH.iter().filter_map(|(key, pointers)| Some((key.to_string(), joined(find(pointers)?)))).collect();
    if let Some(redirect) = find(&REDIRECTS) {
        oauth.insert("client_metadata".into(), Value::from_iter([("redirect_uris", vec![redirect])]));
    }
    // A client that registers itself needs no redirect of another client's, but a port may be the one that is forwarded.
    let has_client = ["client_id", "client_secret", "scope"].iter().any(|key| oauth.contains_key(*key));
    if !(has_client
        || ["callback_port", "issuer", "resource", "authorize_params"].iter().any(|key| oauth.contains_key(*key)))
        || given["oauth"]["enabled"] == false
    {
        oauth.clear();
    }
    let signs_in =
        (has_client && !oauth.is_empty()) || (given["oauth"].is_object() && given["oauth"]["enabled"] != false);
    if given["oauth"].as_object().map_or(!oauth.is_empty(), |theirs| *theirs != oauth) {
        draft.entry.retain(|key, _| !["oauth", "auth", "scopes"].contains(&key.as_str()));
        draft.entry.extend((!oauth.is_empty()).then(|| ("oauth".into(), oauth.into())));
        draft.note("rewrote its OAuth settings");
    }
    signs_in
}

/// Adds `name` to the object under `key`, unless the entry has a value there already.
fn set(draft: &mut Draft, key: &str, name: &str, value: String) {
    if let Value::Object(members) = draft.entry.entry(key).or_insert(Object::new().into()) {
        members.entry(name).or_insert(value.into());
    }
}
