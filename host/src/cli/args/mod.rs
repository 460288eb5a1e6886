//! The commands and their own arguments.

mod credentials;
mod entries;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use mcpo_tools_shared::{Error, clients::Client, defaults};

pub use self::{
    credentials::{Key, Login, People, Secret, Store, Whose, person_name},
    entries::{Add, Confine, ConfineFlags},
};
use super::{clients, up_flags::Up};
use crate::serve;

/// Install, confine, search and call MCP servers.
#[derive(Parser)]
#[command(name = "mcpo-tools", version)]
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
    /// Add a server, or change or replace its entry (gated)
    Add(Add),
    /// Confine a server, or change what it may touch (gated)
    Confine(Confine),
    /// Remove servers (gated)
    Remove {
        #[arg(required = true, value_name = "SERVER")]
        servers: Vec<String>,
    },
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
    /// List or remove the people whom the gateway knows
    #[command(subcommand)]
    User(People),
    /// Copy stored data between the home folder and the database of MCPO_STORE_URL
    #[command(subcommand)]
    Store(Store),
    /// Print past calls, oldest first
    History {
        /// Only those of this person, or of `owner`
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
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
        /// Be this toolset of the config, such as `all`
        #[arg(long, value_name = "SET", conflicts_with_all = ["http", "server"])]
        toolset: Option<String>,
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
    #[command(hide = true)]
    Settings,
}

fn limit_help() -> String {
    format!("Most hits to show [default: {}]", defaults::SEARCH_LIMIT)
}

fn timeout_help() -> String {
    format!("Total time to wait [default: {}]", defaults::TIMEOUT_SECONDS)
}

#[derive(Args)]
pub struct Call {
    /// The server, or SERVER/TOOL
    pub server: String,
    pub tool: Option<String>,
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

impl Call {
    /// The server, the tool and its arguments. No server's name has a slash, though a tool's may.
    pub fn parts(&self) -> Result<(&str, &str, Vec<String>), Error> {
        match (self.server.split_once('/'), &self.tool) {
            (Some((server, tool)), first) => Ok((server, tool, first.iter().chain(&self.arguments).cloned().collect())),
            (None, Some(tool)) => Ok((&self.server, tool, self.arguments.clone())),
            (None, None) => Err(Error::usage("name a tool too, as in `mcpo-tools call SERVER TOOL`")),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// For Chat Completions
    Openai,
    OpenaiResponses,
    Anthropic,
    Mcp,
}
