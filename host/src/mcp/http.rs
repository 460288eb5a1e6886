//! MCP over streamable HTTP, with no state between requests.

use std::sync::Arc;

use http::StatusCode;
use http_body_util::BodyExt;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::Server;
use crate::{http_server, outcome::Fault, parameters, terminal::report};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(clap::Args)]
pub struct Options {
    /// Serve streamable HTTP on HOST:PORT, or on a loopback PORT, instead of stdio
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub http: Option<(String, u16)>,
    /// The bearer token that HTTP clients must send
    #[arg(long, env = "MCPO_SERVE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Also accept this Host header, such as a load balancer's name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Also accept this browser Origin
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

fn address(text: &str) -> Result<(String, u16), &'static str> {
    let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
    let host = if host.is_empty() { "127.0.0.1" } else { host };
    Ok((host.into(), port.parse().map_err(|_| "expected HOST:PORT or PORT")?))
}

impl Server {
    /// Serves until it is dropped.
    pub async fn over_http(self, (host, port): &(String, u16), options: &Options) -> Result<(), Fault> {
        let token: Option<Arc<str>> =
            options.token.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(Into::into);
        let needs_token = |what: &str| {
            Fault::new("usage", format!("{what} needs a bearer token"))
                .hint("Set MCPO_SERVE_TOKEN to a long random text.")
        };
        if token.is_none() && self.privilege.opens_gate() {
            return Err(needs_token("offering gated tools over HTTP"));
        }
        let (listener, address) = http_server::listen(host, *port).await?;
        if token.is_none() && !address.ip().is_loopback() {
            return Err(needs_token("listening beyond loopback"));
        }
        let hosts = LOOPBACK.into_iter().chain([host.as_str()]).chain(options.allow_host.iter().map(String::as_str));
        let origins =
            LOOPBACK.into_iter().flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_allowed_hosts(hosts)
            .with_allowed_origins(origins.chain(options.allow_origin.iter().cloned()))
            .with_max_request_body_bytes(parameters::MAX_BYTES);
        let service =
            StreamableHttpService::new(move || Ok(self.clone()), Arc::new(NeverSessionManager::default()), config);

        report(format!("Serving MCP at http://{address}/mcp"));
        let handle = move |request: http::Request<_>| {
            let (service, token) = (service.clone(), token.clone());
            async move {
                match token
                    .and_then(|token| http_server::refuse_without(&token, request.headers(), StatusCode::UNAUTHORIZED))
                {
                    Some(refusal) => refusal,
                    None => service.handle(request).await.map(|body| body.map_err(|never| match never {}).boxed()),
                }
            }
        };
        match http_server::serve(listener, handle).await {}
    }
}
