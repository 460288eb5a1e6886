//! The real mcpo, installed once, and the fixture server.

use std::{
    fs::{self, File},
    iter,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{ROOT, Running, User, eventually};

/// The versions that mcpo runs on.
#[derive(Clone, Copy, Debug)]
pub enum Dependencies {
    /// The newest that worked when they were pinned.
    Current,
    /// The versions in mcpo's own lock file, whose FastAPI caches an empty spec.
    Locked,
}

impl Dependencies {
    /// The environment's `bin` folder.
    pub fn bin(self) -> PathBuf {
        let name = format!("mcpo-{self:?}").to_lowercase();
        let pins = format!("{ROOT}/tests/fixtures/{name}.txt");
        let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let lock = File::create(venv.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        if fs::read(venv.join("requirements.txt")).ok() != Some(fs::read(&pins).unwrap()) {
            let made = Command::new(format!("{ROOT}/scripts/python-env")).arg(pins).arg(&venv).output().unwrap();
            let problem = String::from_utf8_lossy(&made.stderr);
            assert!(made.status.success(), "cannot install mcpo, which needs python3, 3.11 or newer: {problem}");
        }
        venv.join("bin")
    }
}

pub fn python() -> String {
    Dependencies::Current.bin().join("python").display().to_string()
}

fn fixture_arguments(options: &[&str]) -> Vec<String> {
    [format!("{ROOT}/tests/fixtures/server.py")]
        .into_iter()
        .chain(options.iter().map(|option| (*option).into()))
        .collect()
}

/// An entry for `tests/fixtures/server.py`.
pub fn fixture(options: &[&str]) -> Value {
    json!({ "command": python(), "args": fixture_arguments(options) })
}

/// An entry for `tests/fixtures/scripted.py`.
pub fn scripted(options: Value) -> Value {
    json!({ "command": python(), "args": ["-S", format!("{ROOT}/tests/fixtures/scripted.py"), options.to_string()] })
}

/// No two tests get the same one. It is below the range from which the system picks, since another test's socket
/// could take one of those before its user binds it.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    // Two suites that run at once begin far apart.
    let next = || 20_000 + (process::id() % 100 * 120 + TRIED.fetch_add(1, Relaxed)) % 12_000;
    let mut ports = iter::repeat_with(next).take(12_000).map(|port| u16::try_from(port).unwrap());
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Starts a program and waits until it listens.
pub fn listening(command: &mut Command, port: u16) -> Running {
    listening_with_log(command, port, &NamedTempFile::new().unwrap())
}

fn listening_with_log(command: &mut Command, port: u16, log: &NamedTempFile) -> Running {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().unwrap());
    let mut running = Running(command.spawn().unwrap());
    eventually("the port opens", || {
        assert!(running.0.try_wait().unwrap().is_none(), "it exited: {}", fs::read_to_string(log).unwrap());
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    running
}

/// The fixture over `sse` or `streamable-http`.
pub fn remote_fixture(transport: &str, port: u16) -> Running {
    let arguments = fixture_arguments(&["--transport", transport, "--port", &port.to_string(), "--tag", transport]);
    listening(Command::new(python()).args(arguments), port)
}

/// Plain mcpo on a user's config.
pub struct Mcpo {
    /// The user whose config mcpo serves, with the base URL set.
    pub user: User,
    pub url: String,
    log: NamedTempFile,
    _process: Running,
}

impl Mcpo {
    pub fn start(user: &User, dependencies: Dependencies, flags: &[&str]) -> Self {
        let port = free_port();
        let mut command = Command::new(dependencies.bin().join("mcpo"));
        command
            .args(["--host", "127.0.0.1", "--port", &port.to_string(), "--config"])
            .arg(user.config_path())
            .args(flags);
        let url = format!("http://127.0.0.1:{port}");
        let log = NamedTempFile::new().unwrap();
        let _process = listening_with_log(&mut command, port, &log);
        Self { user: user.with("MCPO_BASE_URL", &url), url, log, _process }
    }

    /// Makes an edit, and waits for the end of mcpo's reload, which only its log shows.
    pub fn reloaded<T>(&self, edit: impl FnOnce() -> T) -> T {
        let reloads = || fs::read_to_string(&self.log).unwrap().matches("Config reload completed").count();
        let before = reloads();
        let result = edit();
        eventually("mcpo finishes its reload", || reloads() > before);
        result
    }

    pub fn of(servers: Value, flags: &[&str]) -> Self {
        let user = User::new();
        user.write_servers(servers);
        Self::start(&user, Dependencies::Current, flags)
    }

    /// With the fixture as `fx`.
    pub fn standard() -> Self {
        Self::of(json!({ "fx": fixture(&[]) }), &[])
    }
}
