//! The flags of `up`, which include mcpo's own.

use std::path::PathBuf;

use clap::Args;
use mcpo_tools_gateway::Presentation;
use mcpo_tools_shared::defaults;

#[derive(Args, Clone, Default)]
pub struct Up {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    #[arg(long, short, help = port_help())]
    pub port: Option<u16>,
    /// The path under which a proxy shows the gateway, such as /tools
    #[arg(long, value_name = "PATH", default_value = "", hide_default_value = true, value_parser = root_path)]
    pub root_path: String,
    /// Also accept this Host header at /@mcp/, such as a load balancer's name
    #[arg(long, value_name = "HOST")]
    pub allow_host: Vec<String>,
    /// Also accept this browser Origin there
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,
    /// A further path under which the servers are
    #[arg(long, value_name = "PATH", default_value = "", hide_default_value = true, value_parser = root_path)]
    pub path_prefix: String,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, short = 't', value_name = "FILE")]
    pub ssl_certfile: Option<PathBuf>,
    /// Its private key, unless that is in the same file
    #[arg(long, short = 'K', value_name = "FILE", requires = "ssl_certfile")]
    pub ssl_keyfile: Option<PathBuf>,
    /// An origin whose pages may call [default: any]
    #[arg(long, value_name = "ORIGIN")]
    pub cors_allow_origins: Vec<String>,
    /// The title of the root document
    #[arg(long, short)]
    pub name: Option<String>,
    /// Its description
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// A variable for every server
    #[arg(long, short, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// A dotenv file with more of those
    #[arg(long, value_name = "FILE")]
    pub env_path: Option<PathBuf>,
    /// debug, info, warning, error or critical
    #[arg(long, value_name = "LEVEL", value_parser = log_level)]
    pub log_level: Option<tracing::Level>,
    /// What follows `--`: stdio for a command, or sse or streamable-http for a URL
    #[arg(long = "type", visible_alias = "server-type", value_name = "TYPE")]
    pub transport: Option<String>,
    /// The headers for that URL, as a JSON object
    #[arg(long, short = 'H', value_name = "JSON")]
    pub header: Option<String>,
    /// As in mcpo, where it is not always on
    #[arg(long, hide = true)]
    strict_auth: bool,
    #[arg(long, hide = true)]
    hot_reload: bool,
    /// Serve only this server, at the root, and claim no home folder
    #[arg(last = true, conflicts_with = "detach")]
    pub command: Vec<String>,
    /// Run in the background, until `mcpo-tools down`
    #[arg(long, short)]
    pub detach: bool,
    /// Take over from a gateway that an MCP client started, even if that restarts servers in use
    #[arg(long)]
    pub take_over: bool,
    /// This is the process that --detach has started
    #[arg(long, hide = true)]
    pub detached: bool,
    /// End once the last `serve --up` has
    #[arg(long, hide = true)]
    pub shared: bool,
}

fn port_help() -> String {
    format!("The port to listen on; 0 picks a free one [default: the config's gateway.port, or {}]", defaults::PORT)
}

fn root_path(text: &str) -> Result<String, &'static str> {
    let is_plain = |segment: &&str| {
        !segment.trim_matches('.').is_empty()
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
    };
    let segments: Vec<_> = text.split('/').filter(|segment| !segment.is_empty()).collect();
    if !segments.iter().all(is_plain) {
        return Err("expected a path of letters, digits and -._~");
    }
    Ok(segments.iter().map(|segment| format!("/{segment}")).collect())
}

impl Up {
    pub fn on_any_port() -> Self {
        Self { host: "127.0.0.1".into(), port: Some(0), ..Self::default() }
    }

    /// As in mcpo, one server at the root has no prefix.
    pub fn presentation(&self, only_server: Option<String>) -> Presentation {
        Presentation {
            root_path: self.root_path.clone(),
            path_prefix: if only_server.is_some() { String::new() } else { self.path_prefix.clone() },
            only_server,
            title: self.name.clone(),
            description: self.description.clone(),
            cors_origins: self.cors_allow_origins.clone(),
        }
    }
}

/// Python's names for the levels are taken too.
fn log_level(text: &str) -> Result<tracing::Level, &'static str> {
    let name = text.to_lowercase().replace("warning", "warn").replace("critical", "error");
    name.parse().map_err(|_| "expected debug, info, warning, error or critical")
}
