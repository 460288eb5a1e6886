//! Refuses a request's credentials, and tells a client where it gets good ones (RFC 9728).

use std::sync::Arc;

use axum::{extract::State, response::Response};
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{CONNECTION, WWW_AUTHENTICATE},
};
use mcpo_tools_http::server::{json_response, refusal, store_is_away};
use mcpo_tools_shared::{Code, IDENTITY_KEY, text};
use serde_json::json;

use super::state::GatewayState;
use crate::users::{identities::Identities, recognition::Refused};

pub const METADATA: &str = "/.well-known/oauth-protected-resource";
/// Anyone can cause refusals, so past this many only one in this many is logged.
const LOGGED_REFUSALS: u64 = 100;

/// A provider's tokens are for the gateway as a whole, so each endpoint has the same resource.
fn resource(identities: &Identities) -> Option<&str> {
    let provider = identities.providers().next()?;
    identities.team.public_url.as_deref().or(provider.audience.as_deref())
}

/// `GET` of [`METADATA`], and of any path below it.
pub async fn metadata(State(state): State<Arc<GatewayState>>) -> Response {
    let identities = state.calls.supervisor.identities().await;
    let Some((resource, first)) = resource(&identities).zip(identities.providers().next()) else {
        return json_response(StatusCode::NOT_FOUND, &json!({ "detail": "Not Found" }));
    };
    let document = json!({
        "resource": resource,
        "authorization_servers": Vec::from_iter(identities.providers().map(|provider| &provider.issuer)),
        "scopes_supported": identities.scopes(first).await,
        "bearer_methods_supported": ["header"],
    });
    json_response(StatusCode::OK, &document)
}

/// `wrong_key` is the status for a key that is not known.
pub fn refuse(
    state: &GatewayState,
    identities: &Identities,
    headers: &HeaderMap,
    refused: Refused,
    wrong_key: StatusCode,
) -> Response {
    let reason = match &refused {
        Refused::NoKey | Refused::StoreAway => None,
        Refused::WrongKey => Some("a key that is wrong, removed or expired".into()),
        Refused::Token(error) => Some(format!("a token, since {}", text::line(&error.message))),
    };
    if let Some(reason) = reason {
        let count = state.context().metrics.count_refused_key();
        if count <= LOGGED_REFUSALS || count.is_multiple_of(LOGGED_REFUSALS) {
            tracing::warn!("Refused {reason}. That makes {count}.");
        }
    }
    let mut response = match refused {
        Refused::NoKey | Refused::WrongKey => refusal(headers, wrong_key, json!({ IDENTITY_KEY: {} })),
        Refused::Token(error) if error.is(Code::Forbidden) => {
            let detail = format!("The token is refused, since {}", error.message);
            json_response(StatusCode::UNAUTHORIZED, &json!({ IDENTITY_KEY: {}, "detail": detail }))
        }
        Refused::StoreAway => return store_is_away(),
        Refused::Token(_) => {
            let detail = "The token cannot be checked now. The gateway's log says why";
            return json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "detail": detail }));
        }
    };
    let place =
        resource(identities).map(|url| format!(r#" resource_metadata="{}{METADATA}""#, url.trim_end_matches('/')));
    if let Ok(challenge) = format!("Bearer{}", place.unwrap_or_default()).try_into() {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    // The body is left unread, which may end the connection. A client that signs in must not ask again on it.
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
