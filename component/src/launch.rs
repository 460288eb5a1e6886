//! Tells the host how to start each server, and whether the start worked, so that the host need not read an entry or a
//! spec.

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::Value;

use crate::{
    config::{
        confinement, dotenv,
        entry::{
            confine,
            keys::{self, PlainMcpo, UsedBy, checks},
            kind::ServerKind,
            normalise::{Normalised, parse_stored},
            sharing,
            stored::Entry,
            validate, variables,
        },
        file::{Config, SERVERS},
        gateway_section, projects, secrets, team,
    },
    context::Context,
    gateway::{Freshness, Gateway, plain, probe::PROBE_TIMEOUT, read_catalog},
    internal::{
        Engine, GatewaySettings, HeaderForwarding, Launch, Load, LocalEntry, McpoSetup, Oauth, Per, Person, Plan,
        Program, Remote, Resource, RestService, Runner, SecretValues, Setup, Start,
    },
    json::{self, Json},
    limits,
    names::ServerName,
    packages, policy,
};

pub use crate::config::entry::confine::widen;

/// The longest path that a command can be.
const MAX_COMMAND_BYTES: usize = 4096;
/// Room for the keys and braces that a config has around its one entry.
const SPARE_BYTES: usize = 1024;

/// An entry with its variables expanded.
struct Prepared {
    /// Only the keys that mcpo reads, so that an edit to any other key restarts nothing.
    entry: Value,
    cwd: Option<String>,
    spec: Option<String>,
    headers_helper: Option<String>,
    secrets: SecretValues,
    rules: Option<confine::Rules>,
}

/// The keys of an entry that decide how its server starts, in mcpo's form.
fn essentials(name: &str, stored: Entry) -> Result<Normalised> {
    ServerName::existing(name, Code::InvalidServerName)?;
    parse_stored(stored.essentials()?)
}

/// Expands and checks an entry. `from_file` holds the variables of the entry's `envFile`.
fn prepare(
    kind: ServerKind,
    mut entry: Value,
    environment: &[(String, String)],
    from_file: Vec<(String, String)>,
    inherited: &[(String, String)],
    person: Option<&Person>,
) -> Result<Prepared> {
    let own_secrets = person.iter().flat_map(|person| &person.secrets);
    let mut used = Vec::from_iter(own_secrets.map(|(name, value)| ([variables::SECRET, name].concat(), value.clone())));
    variables::expand_for(&mut entry, person, |name| {
        // An `envFile` in one project must not be able to set `${workspaceFolder}` to another project.
        let value =
            look_up(&from_file, name).filter(|_| name != variables::PROJECT).or_else(|| look_up(environment, name))?;
        used.push((name.into(), value.clone()));
        Some(value)
    })?;
    match kind {
        ServerKind::Local => complete_program(&mut entry, environment, [inherited, &from_file].concat()),
        ServerKind::Remote | ServerKind::Rest => {}
    }
    validate::check(kind, &entry)?;
    let cwd = entry["cwd"].as_str().map(str::to_owned);
    let spec = entry["spec"].as_str().map(str::to_owned);
    let headers_helper = entry["headersHelper"].as_str().map(str::to_owned);
    let rules = confine::read(&entry)?;
    let shows_secrets = entry["showSecrets"] == true;
    if let Value::Object(members) = &mut entry {
        members.retain(|key, _| keys::named(key).is_some_and(|key| key.plain_mcpo == PlainMcpo::Honours));
    }
    let secrets = secrets::values_of(&entry, &used, shows_secrets);
    Ok(Prepared { entry, cwd, spec, headers_helper, secrets, rules })
}

/// Adds those of the `further` variables that `env` does not set, and expands a leading `~` in the command.
fn complete_program(entry: &mut Value, environment: &[(String, String)], further: Vec<(String, String)>) {
    for (name, value) in further.into_iter().rev() {
        if entry["env"].get(&name).is_none() {
            entry["env"][name] = value.into();
        }
    }
    if let Some(rest) = entry["command"].as_str().and_then(|command| command.strip_prefix("~/"))
        && let Some(home) = look_up(environment, "HOME")
    {
        entry["command"] = format!("{home}/{rest}").into();
    }
}

/// Of two variables with one name, the last counts.
fn look_up(variables: &[(String, String)], name: &str) -> Option<String> {
    variables.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone())
}

/// The config's `gateway` section. A file that does not parse gives no settings and no error, since a gateway starts
/// on such a file and waits for a correction.
pub fn gateway_settings(config: Vec<u8>) -> Result<GatewaySettings> {
    match Config::parse(config) {
        Ok(config) => team::read(&config).and(gateway_section::read(&config)),
        Err(_) => Ok(gateway_section::NONE),
    }
}

/// The gateway's settings, and the servers that are not disabled. The error is why the file cannot be used.
pub fn plan(config: Vec<u8>, environment: &[(String, String)]) -> Result<Plan> {
    let config = Config::parse(config)?;
    let settings = gateway_section::read(&config)?;
    projects::check(config.root())?;
    let entries =
        || config.servers().chain(projects::all(config.root()).flat_map(|project| config.servers_of(project)));
    if entries().filter(|(_, entry)| !entry.is_disabled()).count() > limits::SERVERS {
        let problem = format!("the config is over the limit of {} servers that are not disabled", limits::SERVERS);
        return Err(Code::TooLarge.because(problem));
    }
    // First, so that its copy of an entry is gone before the launches hold theirs.
    let rules = json::to_string(&policy::config_rules(&config, &settings)?);
    let mut plan = Plan { settings, launches: Vec::new(), rules, local_entries: Vec::new() };
    for (name, entry) in entries() {
        if plan.local_entries.len() < limits::SERVERS {
            plan.local_entries.extend(local_entry(&name, entry));
        }
        if entry.is_disabled() {
            continue;
        }
        let planned = launch(&name, entry, &plan.settings, environment);
        plan.launches.push(planned.unwrap_or_else(|error| unstartable(&name, entry, error.message)));
    }
    Ok(plan)
}

fn local_entry(name: &str, stored: Entry) -> Option<LocalEntry> {
    let Normalised { kind, entry, .. } = essentials(name, stored).ok()?;
    let local = confinement::local_entry(name, stored.project().map(String::from), kind, &entry)?;
    let lookup = |lookup: Value| Launch {
        env_file: entry["envFile"].as_str().map(String::from),
        secret_names: variables::secrets_in(&lookup),
        confined_writes: local.is_confined.then(Vec::new),
        entry: Ok(lookup.to_string()),
        ..unstartable(name, stored, String::new())
    };
    Some(LocalEntry { package: packages::package_of(&entry, lookup), ..local })
}

fn unstartable(name: &str, stored: Entry, reason: String) -> Launch {
    Launch {
        name: name.into(),
        project: stored.project().map(String::from),
        entry: Err(reason),
        per: Per::Unset,
        needs_project: false,
        is_local: false,
        has_cwd: false,
        variable_names: Vec::new(),
        inherit_env: Vec::new(),
        command: None,
        env_file: None,
        idle_seconds: None,
        read_only_tools: Vec::new(),
        elicitation: None,
        secret_names: Vec::new(),
        personal_secret_names: Vec::new(),
        header_forwarding: None,
        confined_writes: None,
        confines_to_project: false,
    }
}

fn launch(name: &str, stored: Entry, settings: &GatewaySettings, environment: &[(String, String)]) -> Result<Launch> {
    let Normalised { kind, mut entry, .. } = essentials(name, stored)?;
    let per = sharing::read(&entry)?;
    let needs_project = variables::uses_project(&entry);
    let variable_names = variables::environment_names_in(&entry);
    let is_local = matches!(kind, ServerKind::Local);
    let of_gateway = || settings.inherit_env.clone().filter(|_| !confine::is_asked_for(&entry));
    let inherit_env = checks::inherited_globs(&entry["inheritEnv"]).or_else(of_gateway).filter(|_| is_local);
    let mut take = |key| entry.as_object_mut().and_then(|entry| entry.shift_remove(key));
    let idle_seconds = take("idleSeconds").and_then(|seconds| seconds.as_f64());
    let env_file = take("envFile").map(string);
    for key in keys::all().filter(|key| key.used_by != UsedBy::Launch) {
        take(key.name);
    }
    let elicitation = entry["elicitation"].as_bool();
    // Only an instance has a project, so `${workspaceFolder}` stays in place until the instance starts.
    let look_up = |name: &str| {
        (name == variables::PROJECT).then(|| variables::PROJECT_PLACEHOLDER.into()).or(look_up(environment, name))
    };
    // A path whose variable is not known yet is left out here, and is recorded when the server starts.
    let expanded = |path: &String| {
        let mut holder = Value::from_iter([("cwd", path.as_str())]);
        variables::expand(&mut holder, look_up).ok().map(|()| string(holder["cwd"].take()))
    };
    let confined_writes = confine::read(&entry)?.map(|rules| rules.write.iter().filter_map(expanded).collect());
    let command = match kind {
        ServerKind::Local => entry["command"].as_str().filter(|command| command.len() <= MAX_COMMAND_BYTES),
        ServerKind::Remote | ServerKind::Rest => None,
    };
    let text = text_of(&entry, stored.json.as_str());
    Ok(Launch {
        per,
        needs_project,
        is_local,
        has_cwd: entry.get("cwd").is_some(),
        variable_names,
        inherit_env: inherit_env.unwrap_or_default(),
        confined_writes,
        confines_to_project: entry["confine"]["project"] == true,
        command: command.map(String::from),
        env_file,
        idle_seconds,
        elicitation,
        read_only_tools: stored.read_only_tools().into_iter().map(String::from).collect(),
        secret_names: if text.contains(variables::SECRET) { variables::secrets_in(&entry) } else { Vec::new() },
        personal_secret_names: if per == Per::User { variables::personal_secrets_in(&entry) } else { Vec::new() },
        header_forwarding: header_forwarding(&entry["client_header_forwarding"]),
        entry: Ok(text),
        ..unstartable(name, stored, String::new())
    })
}

fn header_forwarding(given: &Value) -> Option<HeaderForwarding> {
    let list = |key: &str| strings(given[key].clone());
    (given["enabled"] == true).then(|| HeaderForwarding { whitelist: list("whitelist"), blacklist: list("blacklist") })
}

/// Serialises into a buffer of about the right size. Growing a huge buffer for its last few bytes would take three
/// times the memory.
fn text_of(value: &Value, about_as_long: &str) -> String {
    json::to_string_of_about(about_as_long.len() + SPARE_BYTES, value)
}

/// Expands the path of an entry's `envFile`.
pub fn env_file_path(written: String, environment: &[(String, String)]) -> Result<String> {
    let mut holder = Value::from_iter([("envFile", written)]);
    variables::expand(&mut holder, |name| look_up(environment, name))?;
    Ok(string(holder["envFile"].take()))
}

/// How to start a server now. `planned` is the `entry` of its launch.
pub fn setup(
    name: &str,
    project: Option<String>,
    planned: &str,
    Start { environment, env_file, inherited, person, engine }: &Start,
) -> Result<Setup> {
    let entry = Json::parse(planned).and_then(Json::to_value).unwrap_or_default();
    let kind = keys::kind_of(&entry)?;
    let from_file = dotenv::parse(&env_file.content)?;
    let identity =
        confine::is_asked_for(&entry).then(|| confinement::local_entry(name, project, kind, &entry)).flatten();
    let is_from_file = |name: &str| name != variables::PROJECT && look_up(&from_file, name).is_some();
    let distrusted = env_file.is_writable.then(|| {
        confinement::distrusting(entry.clone(), is_from_file, |name| {
            look_up(environment, name).or_else(|| person.as_ref().map(|_| String::new()))
        })
    });
    let mut distrusted = distrusted.transpose()?;
    let Prepared { mut entry, cwd, spec, headers_helper, secrets, rules } =
        prepare(kind, entry, environment, from_file, inherited, person.as_ref())?;
    let confine =
        |(rules, identity)| confinement::confinement(rules, identity, distrusted.get_or_insert_with(|| entry.clone()));
    let confinement = rules.zip(identity).map(confine);
    let mut take = |key: &str| entry.get_mut(key).map(Value::take).unwrap_or_default();
    let runner = match (engine, kind) {
        (Engine::Builtin, ServerKind::Local) => Runner::Program(Program {
            command: string(take("command")),
            args: strings(take("args")),
            env: pairs(take("env")),
            confinement,
        }),
        (Engine::Builtin, ServerKind::Remote) => Runner::Remote(remote(entry, headers_helper)),
        (Engine::Builtin, ServerKind::Rest) => {
            let spec = spec.unwrap_or_default();
            let has_url = entry.get("url").is_some();
            if !has_url {
                entry["url"] = spec.as_str().into();
            }
            Runner::Rest(RestService { spec, has_url, remote: remote(entry, headers_helper) })
        }
        (Engine::Mcpo, ServerKind::Rest) => return Err(needs_builtin("the type openapi")),
        (Engine::Mcpo, _) if headers_helper.is_some() => return Err(needs_builtin("a headersHelper")),
        (Engine::Mcpo, _) if confinement.is_some() => return Err(cannot_confine("the engine mcpo")),
        (Engine::Mcpo, ServerKind::Local) => {
            Runner::Mcpo(McpoSetup { config: mcpo_config(name, entry, planned), local: true })
        }
        (Engine::Mcpo, ServerKind::Remote) => {
            Runner::Mcpo(McpoSetup { config: mcpo_config(name, entry, planned), local: false })
        }
    };
    Ok(Setup { runner, cwd, secrets })
}

fn remote(mut entry: Value, headers_helper: Option<String>) -> Remote {
    let mut take = |key: &str| entry.get_mut(key).map(Value::take).unwrap_or_default();
    Remote {
        url: string(take("url")),
        headers: pairs(take("headers")),
        sse_first: take("type") == "sse",
        oauth: oauth(&take("oauth")),
        headers_helper,
    }
}

fn needs_builtin(what: &str) -> Error {
    Code::InvalidServerConfig.because(format!("its entry has {what}, which only the built-in engine can run"))
}

/// The text of a config with this one server.
fn mcpo_config(name: &str, entry: Value, about_as_long: &str) -> String {
    let mut config = Value::Null;
    config[SERVERS][name] = entry;
    text_of(&config, about_as_long)
}

fn cannot_confine(who: &str) -> Error {
    Code::InvalidServerConfig
        .because(format!("its entry asks for confine, which {who} cannot enforce. The built-in engine can"))
}

/// Reads an entry's `oauth`. The scope and the redirect URI may also stand under mcpo's `client_metadata`.
fn oauth(given: &Value) -> Oauth {
    let text = |pointer| given.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let on_port = given["callback_port"].as_u64().map(|port| format!("http://localhost:{port}/callback"));
    Oauth {
        client_id: text("/client_id"),
        client_secret: text("/client_secret"),
        scope: text("/scope").or_else(|| text("/client_metadata/scope")),
        redirect_uri: text("/client_metadata/redirect_uris/0").or(on_port),
        issuer: text("/issuer"),
        resource: text("/resource")
            .map_or(if given["resource"] == false { Resource::Omitted } else { Resource::Discovered }, Resource::Given),
        authorize_params: pairs(given["authorize_params"].clone()),
    }
}

// The entry has been validated, so the next three functions meet only strings.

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

/// Whether the mcpo at the base URL has loaded its one server, and whether that server has tools.
pub fn check_load(context: &Context, name: &str) -> Load {
    ask_for_load(context, name).unwrap_or(Load::Failed)
}

fn ask_for_load(context: &Context, name: &str) -> Result<Load> {
    let server = ServerName::existing(name, Code::InvalidServerName)?;
    let reply = Gateway::new(context, None)?.spec(server, Freshness::FreshNow, PROBE_TIMEOUT)?;
    let catalog = read_catalog(&reply, context.words)?;
    Ok(plain::replies::load_of(name, &catalog))
}
