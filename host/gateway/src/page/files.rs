//! The page's own files, and the headers that keep a browser to them.

use axum::response::Response;
use http::{HeaderName, HeaderValue, StatusCode};
use mcpo_tools_http::server::response;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";

macro_rules! files {
    ($($name:literal: $kind:expr),* $(,)?) => { &[$(($name, $kind, include_str!(concat!("../../page/", $name)))),*] };
}

/// Each one's name, type and content.
const FILES: &[(&str, &str, &str)] = files! {
    "index.html": "text/html; charset=utf-8",
    "icon.svg": "image/svg+xml",
    "base.css": STYLE,
    "parts.css": STYLE,
    "views.css": STYLE,
    "activity.js": SCRIPT,
    "api.js": SCRIPT,
    "changes.js": SCRIPT,
    "chart.js": SCRIPT,
    "credentials.js": SCRIPT,
    "dom.js": SCRIPT,
    "fields.js": SCRIPT,
    "form.js": SCRIPT,
    "header.js": SCRIPT,
    "json.js": SCRIPT,
    "lock.js": SCRIPT,
    "log.js": SCRIPT,
    "main.js": SCRIPT,
    "media.js": SCRIPT,
    "pending.js": SCRIPT,
    "question.js": SCRIPT,
    "result.js": SCRIPT,
    "run.js": SCRIPT,
    "server.js": SCRIPT,
    "servers.js": SCRIPT,
    "session.js": SCRIPT,
    "state.js": SCRIPT,
    "tool.js": SCRIPT,
    "tools.js": SCRIPT,
};

/// With trusted types and no policy for them, the browser refuses to parse any text as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub fn file(wanted: &str) -> Option<Response> {
    let (_, kind, content) = FILES.iter().find(|(name, ..)| *name == wanted)?;
    Some(response(StatusCode::OK, kind, *content))
}

pub async fn with_security_headers(mut response: Response) -> Response {
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
