//! The config of `up -- COMMAND`.

use std::{env, fs, path::PathBuf};

use mcpo_tools_shared::Error;
use mcpo_tools_store::digest;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::cli::up_flags::Up;

pub struct OnlyServer {
    /// The same command keeps its log, its pins and its sign-in, and shares them with no other.
    pub name: String,
    pub config: PathBuf,
    _folder: TempDir,
}

impl OnlyServer {
    /// `None` if no command is given.
    pub fn of(up: &Up) -> Result<Option<Self>, Error> {
        let Some((first, rest)) = up.command.split_first() else { return Ok(None) };
        let entry = match up.transport.as_deref().unwrap_or("stdio") {
            "stdio" => json!({ "command": first, "args": rest, "cwd": env::current_dir().map_err(Error::internal)? }),
            transport => {
                // The parser's own message could quote a token.
                let headers = serde_json::from_str::<Map<String, Value>>(up.header.as_deref().unwrap_or("{}"));
                let headers =
                    headers.map_err(|_| Error::usage(r#"--header takes a JSON object, such as {"X-Team": "a"}"#))?;
                json!({ "type": transport, "url": first, "headers": headers })
            }
        };
        let name = format!("server-{}", &digest(&up.command.join("\0"))[..8]);
        let folder = tempfile::tempdir().map_err(Error::io("write in", &env::temp_dir()))?;
        let config = folder.path().join("config.json");
        // The shell has expanded what was meant to be.
        let text = json!({ "mcpServers": { &name: entry } }).to_string().replace("${", "$${");
        mcpo_tools_os::files::create_new(&config)
            .and_then(|_| fs::write(&config, text))
            .map_err(Error::io("write", &config))?;
        Ok(Some(Self { name, config, _folder: folder }))
    }
}
