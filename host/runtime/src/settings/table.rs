//! Each setting, described once. Its field, flag, help, row in the manual and way to the guest all
//! follow from its entry here.

/// Hands the table to a macro. The Rust API has the rows that are marked `pub` as public fields.
#[macro_export]
macro_rules! with_settings_table {
    ($generate:ident) => {
        $generate! {
            /// Where the gateway answers, over http or https and with any path prefix. The default is the
            /// gateway that `up` is running.
            pub base_url: Option<String> = "MCPO_BASE_URL", "URL", Guest;

            /// The bearer token for that URL, or the key that `up` requires. Prefer the variable, since `ps`
            /// shows flags.
            pub api_key: Option<String> = "MCPO_API_KEY", "KEY", Secret;

            /// The config file, in mcpo's format. It has a default only without a base URL.
            pub config_path: Option<PathBuf> = "MCPO_CONFIG_PATH", "FILE", Guest, "config";

            /// The folder of the project that calls are for. The default is the client's first root, or else the working folder.
            pub project: Option<PathBuf> = "MCPO_PROJECT", "FOLDER", Guest;

            /// The cap on a call's body and on a search. The default is 500,000, or 60,000 under `serve`. It
            /// also lowers the default sizes of listings and schemas.
            pub max_result_chars: Option<u32> = "MCPO_MAX_RESULT_CHARS", "COUNT", Guest;

            /// How much is shown of a body that is over the cap. The default is the cap, or 8,000 under `serve`.
            pub preview_chars: Option<u32> = "MCPO_PREVIEW_CHARS", "COUNT", Guest;

            /// `false` withdraws `mcpo_run_script`.
            pub scripts: Option<bool> = "MCPO_SCRIPTS", "BOOL", Host;

            /// Comma-separated `server/tool` globs of tools that `serve` lists beside its own.
            listed_tools: Vec<String> = "MCPO_DIRECT_TOOLS", "GLOBS", Host;

            /// `false` keeps `serve` from opening the gateway's page when its client cannot ask for approval.
            open_page: Option<bool> = "MCPO_OPEN_PAGE", "BOOL", Host;

            /// `false` turns off the check for unknown arguments: a client's own, or under `up` the gateway's.
            pub check_arguments: Option<bool> = "MCPO_CHECK_ARGUMENTS", "BOOL", Guest;

            /// Comma-separated `server/tool` globs. If there are any, nothing else may be called.
            pub allow_tools: Vec<String> = "MCPO_ALLOW_TOOLS", "GLOBS", Guest;

            /// Globs that are hidden and may not be called. Deny wins over allow.
            pub deny_tools: Vec<String> = "MCPO_DENY_TOOLS", "GLOBS", Guest;

            /// `true` lists and calls only the tools that their servers say are read-only.
            pub read_only: Option<bool> = "MCPO_READ_ONLY", "BOOL", Guest;

            /// The folder where oversized results wait. The default is in the home folder.
            pub results_dir: Option<PathBuf> = "MCPO_RESULTS_DIR", "FOLDER", Guest;

            /// The MCP registry in which servers are found. The default is the official one.
            pub registry_url: Option<String> = "MCPO_REGISTRY_URL", "URL", Guest;

            /// A JSON Lines file that gets a line for each call.
            pub audit_log: Option<PathBuf> = "MCPO_AUDIT_LOG", "FILE", Host;

            /// The interpreter that has or gets mcpo. The default is a private virtual environment.
            pub python: Option<PathBuf> = "MCPO_PYTHON", "FILE", Host;

            /// One folder for all that is stored. The default is the platform's user folders.
            pub home: Option<PathBuf> = "MCPO_TOOLS_HOME", "FOLDER", Host, "home";

            /// The PostgreSQL database in which replicas keep what they share, as a `postgres://` URL. The default is
            /// files in the home folder.
            pub store_url: Option<String> = "MCPO_STORE_URL", "URL", Store;

            /// The key that encrypts the secrets and tokens in that database. Prefer the variable, since `ps` shows flags.
            pub store_key: Option<String> = "MCPO_STORE_KEY", "KEY", Store;

            /// How long an edit waits for a new server. The default is 30.
            pub edit_wait: Option<Duration> = "MCPO_EDIT_WAIT_SECONDS", "SECONDS", Host;

            /// How long calls in flight get when the gateway is told to stop. The default, and the least, is 10.
            drain: Option<Duration> = "MCPO_DRAIN_SECONDS", "SECONDS", Host;

            /// What the gateway of `up` runs the servers with: `builtin`, which is the default, or `mcpo`.
            engine: Option<Engine> = "MCPO_ENGINE", "ENGINE", Host;

            /// `true` has the gateway start a server at its first call, if it remembers that server's tools.
            lazy: Option<bool> = "MCPO_LAZY", "BOOL", Gateway;

            /// The gateway stops a server that has had no call for this long. The default is never, and an
            /// entry's `idleSeconds` wins.
            idle: Option<Duration> = "MCPO_IDLE_SECONDS", "SECONDS", Gateway;

            /// What the gateway does with a tool that is new or has changed: `warn`, which is the default,
            /// `block` or `off`. A client can only choose `block`, for its own calls.
            pinning: Option<Pinning> = "MCPO_PIN_TOOLS", "MODE", Gateway;

            /// Folders in which the gateway looks for commands before its own `PATH`. Servers get them in theirs too.
            path: Option<String> = "MCPO_PATH", "FOLDERS", Gateway;

            /// Which tools need approval: `listed`, which is the default, for those in `askTools`, or `writes`
            /// for all that are not read-only too. A client can only choose `writes`, for its own calls.
            ask: Option<AskMode> = "MCPO_ASK", "MODE", Gateway;

            /// Whether shared servers are told that they may ask a person. The default is `true` only for a gateway that a
            /// client has started, or that has taken over from one.
            elicitation: Option<bool> = "MCPO_ELICITATION", "BOOL", Gateway;
        }
    };
}
