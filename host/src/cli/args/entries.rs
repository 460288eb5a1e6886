//! The arguments of the commands that write an entry.

use clap::Args;

#[derive(Args)]
#[command(override_usage = "mcpo-tools add NAME [OPTIONS] -- COMMAND [ARGS]...
       mcpo-tools add NAME [OPTIONS] --url URL
       mcpo-tools add NAME [OPTIONS] --openapi SPEC [--url URL]
       mcpo-tools add NAME OPTIONS")]
pub struct Add {
    pub name: String,
    /// The address of a remote server
    #[arg(long, conflicts_with_all = ["command", "env", "confine", "ConfineFlags"])]
    pub url: Option<String>,
    /// The URL or the path of a REST service's OpenAPI document. --url says where the service is
    #[arg(long, value_name = "SPEC", conflicts_with_all = ["command", "env", "confine", "ConfineFlags", "from", "transport"])]
    pub openapi: Option<String>,
    /// A server's name in the MCP registry. --env gives the values that it needs
    #[arg(long, value_name = "REGISTRY_NAME", conflicts_with_all = ["url", "command", "header"])]
    pub from: Option<String>,
    /// Take its hosted server, and not its package
    #[arg(long, requires = "from")]
    pub remote: bool,
    /// sse or streamable-http [default: by the URL]
    #[arg(long = "type", value_name = "TYPE")]
    pub transport: Option<String>,
    /// A variable for the server's process
    #[arg(long, short, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// A header for a remote server
    #[arg(long, short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    pub header: Vec<String>,
    /// Which callers share one instance [default for a new local server: folder]
    #[arg(long, value_parser = ["all", "folder", "project", "client", "user"])]
    pub per: Option<String>,
    /// Keep the server from your files, your processes and your variables, and give it no project
    #[arg(long)]
    pub confine: bool,
    /// Give a package all of your rights. By default, one that npx or uvx runs is confined
    #[arg(long, conflicts_with_all = ["confine", "ConfineFlags"])]
    pub no_confine: bool,
    #[command(flatten)]
    pub grants: ConfineFlags,
    /// The server's program and its arguments. With no program or URL, only the given options change
    #[arg(last = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Confine {
    pub server: String,
    /// Give the server all of your rights again
    #[arg(long, conflicts_with_all = ["network", "ConfineFlags"])]
    pub off: bool,
    /// Let it reach the whole network again
    #[arg(long, conflicts_with_all = ["no_network", "allow_host"])]
    pub network: bool,
    #[command(flatten)]
    pub grants: ConfineFlags,
}

#[derive(Args, Default)]
pub struct ConfineFlags {
    /// A file or folder that the confined server may read
    #[arg(long, value_name = "PATH")]
    pub read: Vec<String>,
    /// One that it may also write. End a folder that does not exist yet with a slash
    #[arg(long, value_name = "PATH")]
    pub write: Vec<String>,
    /// Keep it from the network too
    #[arg(long)]
    pub no_network: bool,
    /// Let it reach only the hosts that are named so, such as api.example.com or 127.0.0.1:5432
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "no_network")]
    pub allow_host: Vec<String>,
}

impl ConfineFlags {
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.write.is_empty() && self.allow_host.is_empty() && !self.no_network
    }
}
