//! A user's machine in a temporary folder.

pub mod client;
pub mod mcpo;
pub mod mock;
pub mod postgres;
pub mod questioning;
pub mod relay;
pub mod tls;
pub mod up;

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcpo-tools");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A home folder and the variables that the binary runs with.
#[derive(Clone)]
pub struct User {
    folder: Arc<TempDir>,
    variables: BTreeMap<String, String>,
}

impl User {
    /// No settings but the home folder.
    pub fn bare() -> Self {
        let user = Self { folder: Arc::new(TempDir::new().unwrap()), variables: BTreeMap::new() };
        // All tests share compiled code, or each would spend seconds making it.
        let compiled = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&compiled).unwrap();
        fs::create_dir(user.path("home")).unwrap();
        std::os::unix::fs::symlink(compiled, user.path("home/compiled")).unwrap();
        let user = user.with("MCPO_TOOLS_HOME", user.path("home").display());
        std::env::var(postgres::PORT_FOR_ALL)
            .map_or(user.clone(), |port| user.storing_in(&postgres::new_database(&port)))
    }

    pub fn storing_in(&self, database: &str) -> Self {
        self.with("MCPO_STORE_URL", database).with("MCPO_STORE_KEY", "a made-up key for the tests")
    }

    /// A config path, with no file yet.
    pub fn new() -> Self {
        let user = Self::bare();
        user.with("MCPO_CONFIG_PATH", user.config_path().display())
    }

    /// A base URL and no config.
    pub fn of(url: &str) -> Self {
        Self::bare().with("MCPO_BASE_URL", url)
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut user = self.clone();
        user.variables.insert(name.into(), value.to_string());
        user
    }

    pub fn variable(&self, name: &str) -> &str {
        &self.variables[name]
    }

    pub fn granted(&self) -> Self {
        self.with("MCPO_PRIVILEGES", "UNSANDBOXED_EXEC")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn config_path(&self) -> PathBuf {
        self.path("config.json")
    }

    pub fn write_servers(&self, servers: Value) {
        self.write_config(json!({ "mcpServers": servers }));
    }

    pub fn write_config(&self, config: Value) {
        fs::write(self.config_path(), config.to_string()).unwrap();
    }

    /// Makes a folder, and gives its real path.
    pub fn folder(&self, name: &str) -> String {
        fs::create_dir_all(self.path(name)).unwrap();
        fs::canonicalize(self.path(name)).unwrap().to_str().unwrap().into()
    }

    /// Writes a file, with the folders above it.
    pub fn save(&self, name: &str, content: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The config's servers. It must be strict JSON.
    pub fn servers(&self) -> Value {
        serde_json::from_slice::<Value>(&fs::read(self.config_path()).unwrap()).unwrap()["mcpServers"].take()
    }

    /// The content of each backup in the home folder.
    pub fn backups(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("home/backups")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("MCPO_") || name.contains("COLOR")) {
            command.env_remove(name);
        }
        command.env_remove("RUST_LOG").envs(&self.variables).current_dir(self.folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a tool, and checks that the result is one line whose exit status matches it.
    pub fn invoke(&self, tool: &str, parameters: Value) -> Value {
        let mut child = self.command(&["invoke", tool, "-"]).spawn().unwrap();
        child.stdin.take().unwrap().write_all(parameters.to_string().as_bytes()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(ran.stdout.lines().count(), 1, "{ran:?}");
        let result: Value = serde_json::from_str(&ran.stdout).unwrap();
        let failed = result.get("error").is_some() || result["status_code"].as_u64() >= Some(300);
        assert_eq!(ran.code, i32::from(failed), "{ran:?}");
        result
    }

    pub fn call(&self, server: &str, tool: &str, arguments: Value) -> Value {
        self.invoke("mcpo_call_tool", json!({ "server_name": server, "tool_name": tool, "arguments_json": arguments }))
    }

    pub fn upsert(&self, server: &str, entry: Value) -> Value {
        self.granted().invoke("mcpo_upsert_server", json!({ "server_name": server, "server_config_json": entry }))
    }

    pub fn remove(&self, server: &str) -> Value {
        self.granted().invoke("mcpo_remove_server", json!({ "server_name": server }))
    }

    pub fn get_server(&self, server: &str, wait_seconds: u32) -> Value {
        self.invoke("mcpo_get_server", json!({ "server_name": server, "wait_seconds": wait_seconds }))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A process that is killed when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// Polls until `check` holds. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !check() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Waits until another process has written `part` to a file, which need not exist yet.
#[track_caller]
pub fn await_text(path: &Path, part: &str) {
    let what = format!("{} has {part:?}", path.display());
    eventually(&what, || fs::read_to_string(path).is_ok_and(|text| text.contains(part)));
}

#[track_caller]
pub fn assert_has(value: &(impl ToString + ?Sized), part: &str) {
    let text = value.to_string();
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// The value under `key` of each item.
pub fn each<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    items
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {items}"))
        .iter()
        .map(|item| item[key].as_str().unwrap())
        .collect()
}

/// The files at or below `path`, both given from the repository's root.
pub fn files_in(path: &str) -> Vec<String> {
    let Ok(entries) = fs::read_dir(Path::new(ROOT).join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files_in(&format!("{path}/{}", entry.unwrap().file_name().display()))).collect()
}

pub fn chars(value: &Value) -> usize {
    value.to_string().chars().count()
}

pub fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub fn script(path: &Path, body: &str) {
    // Through a child, because a file that this process has had open may still be busy in a fork.
    let write = Command::new("sh")
        .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\""])
        .arg(path)
        .arg(body)
        .status();
    assert!(write.unwrap().success());
}

/// Runs a shell script, in which `$0` is the binary, with mounts of its own.
pub fn with_mounts(user: &User, script: &str) -> Ran {
    let mut command = user.granted().program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", script, BINARY]).output().unwrap().into()
}
