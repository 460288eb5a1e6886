//! The commands and their own arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use mcpo_tools_gateway::User;
use mcpo_tools_shared::{Error, clients::Client, defaults};

use super::{clients, up_flags::Up};
use crate::serve;

const AFTER_HELP: &str = "Gated commands can run any program, so they need --grant unsandboxed-exec.
Start with: mcpo-tools up";

/// Install, confine, search and call MCP servers.
#[derive(Parser)]
#[command(name = "mcpo-tools", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Say on stderr what is being done, as RUST_LOG=debug does
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    OneShot(OneShot),
    #[command(flatten)]
    LongRunning(LongRunning),
    #[command(flatten)]
    Print(Print),
}

// Commands that an interruption simply drops.
#[derive(Subcommand)]
pub enum OneShot {
    /// List the servers and their states
    #[command(alias = "list")]
    Servers,
    /// Show one server: its state, and with --grant its masked entry
    Show {
        server: String,
        /// Wait this long for it to be ready
        #[arg(long, value_name = "SECONDS")]
        wait: Option<f64>,
    },
    /// List a server's tools with their signatures
    Tools { server: String },
    /// Find tools on all servers
    Search {
        /// What you want to do
        query: Vec<String>,
        /// Search only this server
        #[arg(long)]
        server: Option<String>,
        #[arg(long, help = limit_help())]
        limit: Option<u32>,
    },
    /// Show a tool's description and schemas
    Schema { server: String, tool: String },
    /// Call a tool and print its whole reply
    Call(Call),
    /// Run JavaScript that calls tools, and print what it returns
    Run {
        /// The script, or - for stdin
        file: PathBuf,
        #[arg(long, value_name = "SECONDS", help = timeout_help())]
        timeout: Option<f64>,
    },
    /// Add a server, or replace its entry (gated)
    Add(Add),
    /// Remove a server (gated)
    Remove { server: String },
    /// Switch a server on (gated)
    Enable { server: String },
    /// Switch a server off, and keep its entry (gated)
    Disable { server: String },
    /// Start a server afresh
    Restart { server: String },
    /// Show how a server's tools have changed, and accept that (gated)
    Approve {
        server: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Say whether a tool is hidden, needs approval or is allowed, and by which rule
    Why {
        server: String,
        tool: String,
        /// Answer for the key of this name, and not for you
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
    /// List the calls that wait for approval
    Pending {
        /// Show only this one, with all of its arguments
        id: Option<String>,
    },
    /// Let a pending call run once (gated)
    Allow { id: String },
    /// Refuse a pending call (gated)
    Deny { id: String },
    /// Keep values for ${secret:NAME} outside the config
    #[command(subcommand)]
    Secret(Secret),
    /// Sign in to a remote server that uses OAuth
    Login(Login),
    /// Revoke and delete a remote server's tokens
    Logout {
        server: String,
        #[command(flatten)]
        whose: Whose,
    },
    /// Open the running gateway's page in a browser, signed in
    Open {
        /// Open it at this server's tools
        server: Option<String>,
        /// Only print the address
        #[arg(long)]
        no_browser: bool,
    },
    /// Stop the running gateway and its servers
    Down,
    /// Add the servers of another MCP client's config (gated)
    Import {
        /// The config file, or - for stdin. With none, the clients' configs on this machine are listed
        file: Option<PathBuf>,
        /// Show what would happen, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Replace servers of the same name
        #[arg(long)]
        overwrite: bool,
    },
    /// Find servers to add in the MCP registry (gated)
    Find {
        #[arg(required = true)]
        words: Vec<String>,
        #[arg(long, help = limit_help())]
        limit: Option<u32>,
    },
    /// Write the entry for mcpo-tools into an MCP client's own config
    Connect {
        #[arg(value_parser = clients::parser())]
        client: &'static Client,
        /// Only show the entry
        #[arg(long, conflicts_with_all = ["import", "wrap"])]
        print: bool,
        /// First move the client's servers here (gated)
        #[arg(long)]
        import: bool,
        /// Move them here, and leave each under its old name in the client (gated)
        #[arg(long, conflicts_with = "import")]
        wrap: bool,
    },
    /// Take that entry out again, and put back the servers that `connect` moved
    Disconnect {
        #[arg(value_parser = clients::parser())]
        client: &'static Client,
    },
    /// Install mcpo and prove that it starts (gated)
    Install {
        /// A pip requirement [default: mcpo>=0.0.20]
        package_spec: Option<String>,
    },
    /// Print the owner's API key, or manage other people's
    Key {
        #[command(subcommand)]
        command: Option<Key>,
    },
    /// Print past calls, oldest first
    History {
        /// Only those to this server
        #[arg(long)]
        server: Option<String>,
        /// Only those that failed
        #[arg(long)]
        failed: bool,
    },
    /// Print the log that `up` keeps for a server
    Logs { server: String },
    /// Check the config, the gateway, the key and each server, and mcpo if it is used
    Doctor {
        /// Check only this server, and each step of finding its sign-in
        server: Option<String>,
    },
    /// List the servers whose package has a newer version, or is not pinned
    Outdated,
    /// Pin a server's package at its latest version, if that starts (gated)
    Update {
        server: String,
        /// At this version instead
        #[arg(long, value_name = "VERSION")]
        to: Option<String>,
    },
    /// Run a confined server, and list the paths and hosts that it is refused
    Diagnose {
        server: String,
        /// Also call this tool
        tool: Option<String>,
        /// Its arguments, as for `call`
        arguments: Vec<String>,
    },
    /// Run any tool and print its result as one line of JSON
    Invoke {
        /// Its name, such as mcpo_list_servers
        tool: String,
        /// Its parameters as a JSON object, or - for stdin
        #[arg(value_name = "ARGS_JSON")]
        parameters: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Key {
    /// Print a new key for a person, once. --allow-tools, --deny-tools and --read-only restrict it (gated)
    Add {
        name: String,
        /// How many calls it may have in flight
        #[arg(long, value_name = "COUNT", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=100_000))]
        max_calls: u32,
    },
    /// List the people who have keys
    List,
    /// Delete a person's key, and end all that it has open (gated)
    Remove { name: String },
}

#[derive(Args)]
pub struct Login {
    pub server: String,
    /// Only print the address, and take the pasted redirect
    #[arg(long)]
    pub no_browser: bool,
    /// Print a code to enter in a browser on any machine, if the provider offers that
    #[arg(long)]
    pub device: bool,
    /// Have calls made as the entry's own client again, and not as a person
    #[arg(long, conflicts_with_all = ["device", "no_browser"])]
    pub application: bool,
    #[command(flatten)]
    pub whose: Whose,
}

#[derive(Args)]
pub struct Whose {
    /// For this person, on a server that is per user
    #[arg(long, value_name = "NAME", value_parser = person_name)]
    pub user: Option<String>,
}

pub fn person_name(text: &str) -> Result<String, Error> {
    let is_plain =
        (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.@".contains(c));
    if is_plain && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && !text.eq_ignore_ascii_case(User::OWNER) {
        return Ok(text.into());
    }
    Err(Error::usage(format!("a person's name has up to 64 letters, digits and _-.@, and is not {}", User::OWNER)))
}

#[derive(Subcommand)]
pub enum Secret {
    /// Store a value from a hidden prompt, or from stdin
    Set {
        name: String,
        /// Taken only so that no error repeats a value that was put here
        #[arg(hide = true, allow_hyphen_values = true)]
        surplus: Vec<String>,
        #[command(flatten)]
        whose: Whose,
    },
    /// Print the names
    List,
    /// Delete one
    Remove {
        name: String,
        #[command(flatten)]
        whose: Whose,
    },
}

// Commands that may run a gateway, which has to be stopped in good order.
#[derive(Subcommand)]
pub enum LongRunning {
    /// Run a gateway on which every config change takes effect
    Up(Box<Up>),
    /// Offer the tools to an MCP client
    Serve {
        /// Join the gateway that is running, or start one that all clients share
        #[arg(long)]
        up: bool,
        /// Be this one server, with its own tools, prompts and resources, and none of ours
        #[arg(long, value_name = "NAME", conflicts_with = "http")]
        server: Option<String>,
        #[command(flatten)]
        http: serve::http::Options,
    },
    /// Install mcpo and a time server, and run the core tools on them (gated)
    Demo,
    #[command(hide = true)]
    Worker,
}

// Commands that need no sandbox.
#[derive(Subcommand)]
pub enum Print {
    /// Print the tools' function-calling definitions; with --grant, the gated ones too
    Definitions {
        #[arg(long, value_enum, default_value = "mcp")]
        format: Format,
    },
    /// Write the WebAssembly component to stdout
    Component {
        /// Write to this file instead
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn limit_help() -> String {
    format!("Most hits to show [default: {}]", defaults::SEARCH_LIMIT)
}

fn timeout_help() -> String {
    format!("Total time to wait [default: {}]", defaults::TIMEOUT_SECONDS)
}

#[derive(Args)]
pub struct Call {
    pub server: String,
    pub tool: String,
    /// key=text, key:=json or key@=file; or one JSON object, or - to read that from stdin
    pub arguments: Vec<String>,
    #[arg(long, value_name = "SECONDS", help = timeout_help())]
    pub timeout: Option<f64>,
    /// Print the server's own result, with all of its blocks (built-in gateway only)
    #[arg(long)]
    pub raw: bool,
    /// Save the body in a file, decoding an image or other binary block
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    override_usage = "mcpo-tools add NAME [OPTIONS] -- COMMAND [ARGS]...\n       mcpo-tools add NAME [OPTIONS] --url URL"
)]
pub struct Add {
    pub name: String,
    /// The address of a remote server
    #[arg(long, conflicts_with_all = ["command", "env"], required_unless_present_any = ["command", "from"])]
    pub url: Option<String>,
    /// A server's name in the MCP registry. --env gives the values that it needs
    #[arg(long, value_name = "REGISTRY_NAME", conflicts_with_all = ["url", "command", "header"])]
    pub from: Option<String>,
    /// Take its hosted server, and not its package
    #[arg(long, requires = "from")]
    pub remote: bool,
    /// sse or streamable-http [default: by the URL]
    #[arg(long = "type", value_name = "TYPE", requires = "url")]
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
    /// Keep the server from your files, your processes and your variables
    #[arg(long, conflicts_with = "url")]
    pub confine: bool,
    /// A file or folder that the confined server may read
    #[arg(long, value_name = "PATH", conflicts_with = "url")]
    pub read: Vec<String>,
    /// One that it may also write
    #[arg(long, value_name = "PATH", conflicts_with = "url")]
    pub write: Vec<String>,
    /// Keep it from the network too
    #[arg(long, conflicts_with = "url")]
    pub no_network: bool,
    /// Let it reach only the hosts that are named so, such as api.example.com or 127.0.0.1:5432
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with_all = ["url", "no_network"])]
    pub allow_host: Vec<String>,
    /// The server's program and its arguments
    #[arg(last = true)]
    pub command: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// For Chat Completions
    Openai,
    OpenaiResponses,
    Anthropic,
    Mcp,
}
