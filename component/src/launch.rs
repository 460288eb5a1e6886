//! Tells a host that runs the gateway how to start each server and whether that worked, so that it
//! need not read an entry or a spec.

use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        entry::{keys::MCPO_KEYS, normalise::normalise_stored, stored::Entry, validate, variables},
        file::{Config, SERVERS},
        secrets,
    },
    context::Context,
    error::{Code, Result},
    gateway::{Gateway, Wanted, plain, probe::PROBE_TIMEOUT, read_catalog},
    json::{self, Compact},
    limits,
    names::ServerName,
    seam::{Engine, Launch, Load, McpoSetup, Program, Remote, Runner, Setup},
    tools::respond,
};

/// Masking a shorter value would leave little of a log.
const MIN_SECRET_BYTES: usize = 4;
/// Room for what a config has around its one entry.
const SPARE_BYTES: usize = 1024;

/// An entry with its variables expanded.
#[derive(Serialize)]
struct Prepared {
    /// Only what mcpo reads, so that an edit to any other key restarts nothing.
    entry: Value,
    cwd: Option<String>,
    secrets: Vec<String>,
}

fn prepare(name: &str, stored: Entry, environment: &[(String, String)]) -> Result<Prepared> {
    ServerName::existing(name, Code::InvalidServerName)?;
    let mut entry = normalise_stored(stored.essentials()?)?;
    let mut secrets = Vec::new();
    variables::expand(&mut entry, |name| {
        let (_, value) = environment.iter().find(|(key, _)| key == name)?;
        if secrets::is_secret_name(name) && value.len() >= MIN_SECRET_BYTES {
            secrets.push(value.clone());
        }
        Some(value.clone())
    })?;
    validate::check(&entry)?;
    let cwd = entry["cwd"].as_str().map(str::to_owned);
    if let Value::Object(members) = &mut entry {
        members.retain(|key, _| MCPO_KEYS.contains(&key.as_str()));
    }
    secrets.extend(secrets::secrets_of(&entry));
    Ok(Prepared { entry, cwd, secrets })
}

/// How to start each server that is not disabled. The error is why the file cannot be used.
pub fn plan(config: Vec<u8>, environment: &[(String, String)], engine: Engine) -> Result<Vec<Launch>, String> {
    let config = Config::parse(config).map_err(|error| error.message)?;
    let mut launches = Vec::new();
    for (name, entry) in config.servers().filter(|(_, entry)| !entry.is_disabled()) {
        if launches.len() == limits::SERVERS {
            return Err(format!("the config is over the limit of {} servers that are not disabled", limits::SERVERS));
        }
        let setup = match prepare(&name, entry, environment) {
            Ok(prepared) => Ok(setup_of(&name, entry, prepared, engine)),
            Err(error) => Err(error.message),
        };
        launches.push(Launch { name: name.into_owned(), setup });
    }
    Ok(launches)
}

fn setup_of(name: &str, stored: Entry, prepared: Prepared, engine: Engine) -> Setup {
    let Prepared { mut entry, cwd, secrets } = prepared;
    let local = entry.get("command").is_some();
    let disabled_tools = strings(entry.get("disabledTools").cloned().unwrap_or_default());
    let mut take = |key: &str| entry.get_mut(key).map(Value::take).unwrap_or_default();
    let runner = match engine {
        Engine::Builtin if local => Runner::Program(Program {
            command: string(take("command")),
            args: strings(take("args")),
            env: pairs(take("env")),
        }),
        Engine::Builtin => Runner::Remote(Remote {
            url: string(take("url")),
            headers: pairs(take("headers")),
            sse_first: take("type") == "sse",
        }),
        Engine::Mcpo => {
            let mut config = Value::Null;
            config[SERVERS][name] = entry;
            // Growing a huge text for its last few bytes would take three times its size.
            let config = json::to_string_of_about(stored.0.as_str().len() + SPARE_BYTES, &config);
            Runner::Mcpo(McpoSetup { config, local })
        }
    };
    Setup { runner, cwd, secrets, disabled_tools }
}

// The entry has been validated, so these meet only strings.

fn string(value: Value) -> String {
    if let Value::String(text) = value { text } else { String::new() }
}

fn strings(list: Value) -> Vec<String> {
    let Value::Array(items) = list else { return Vec::new() };
    items.into_iter().map(string).collect()
}

fn pairs(object: Value) -> Vec<(String, String)> {
    let Value::Object(members) = object else { return Vec::new() };
    members.into_iter().map(|(name, value)| (name, string(value))).collect()
}

/// The result of the `launch.plan` export, which other hosts use.
#[derive(Serialize)]
struct Plan {
    servers: Vec<Compact<'static>>,
}

#[derive(Serialize)]
struct Planned<'a> {
    name: &'a str,
    disabled: bool,
    #[serde(flatten)]
    prepared: Prepared,
    error: Option<String>,
}

/// As [`plan`], in JSON and with the disabled servers too.
pub fn plan_as_json(config: Vec<u8>, environment: &[(String, String)]) -> String {
    let plan = Config::parse(config).map(|config| {
        let servers = config.servers().map(|(name, entry)| Compact::of(&planned(&name, entry, environment)));
        Plan { servers: servers.collect() }
    });
    respond(plan)
}

fn planned<'a>(name: &'a str, entry: Entry, environment: &[(String, String)]) -> Planned<'a> {
    let disabled = entry.is_disabled();
    match prepare(name, entry, environment) {
        Ok(prepared) => Planned { name, disabled, prepared, error: None },
        Err(error) => {
            let prepared = Prepared { entry: serde_json::Map::new().into(), cwd: None, secrets: Vec::new() };
            Planned { name, disabled, prepared, error: Some(error.message) }
        }
    }
}

/// What the mcpo at the base URL has made of its one server.
pub fn check_load(context: &Context, name: &str) -> Load {
    ask_for_load(context, name).unwrap_or(Load::Failed)
}

fn ask_for_load(context: &Context, name: &str) -> Result<Load> {
    let server = ServerName::existing(name, Code::InvalidServerName)?;
    let reply = Gateway::new(context, None)?.spec(server, Wanted::FreshNow, PROBE_TIMEOUT)?;
    let catalog = read_catalog(&reply, context.words)?;
    Ok(plain::replies::load_of(name, &catalog))
}
