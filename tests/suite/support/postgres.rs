//! A real PostgreSQL on loopback.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use super::{Running, eventually, mcpo::free_port, up::signal};

/// If this variable has a server's port, every [`super::User`] stores in a database of its own there.
pub const PORT_FOR_ALL: &str = "TEST_POSTGRES_PORT";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub port: String,
    folder: TempDir,
    process: Option<Running>,
}

/// Debian keeps these off the `PATH`.
fn program(name: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut command =
        Command::new(versions.map(|version| version.path().join("bin").join(name)).max().unwrap_or(name.into()));
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir("/").stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// `None` if it fails.
pub fn sql(database: &str, statement: &str) -> Option<String> {
    let output = program("psql").args(["-XAt", "-c", statement, database]).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().into())
}

fn url(port: &str, name: &str) -> String {
    format!("postgres://tester@127.0.0.1:{port}/{name}")
}

pub fn new_database(port: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    sql(&url(port, "postgres"), &format!("CREATE DATABASE {name}")).unwrap();
    url(port, &name)
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self { port: free_port().to_string(), folder: TempDir::new().unwrap(), process: None };
        postgres.hand_over(postgres.folder.path().into());
        let made = program("initdb")
            .args(["--no-sync", "--auth=trust", "--username=tester"])
            .arg(postgres.folder.path())
            .output();
        assert!(made.unwrap().status.success());
        postgres.resume(&[]);
        postgres
    }

    fn hand_over(&self, path: PathBuf) {
        if geteuid().is_root() {
            chown(path, Some(NOBODY), None).unwrap();
        }
    }

    /// Writes a private file into the server's folder.
    pub fn save(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        self.hand_over(path);
    }

    pub fn resume(&mut self, flags: &[&str]) {
        let mut command = program("postgres");
        command.args(["-h", "127.0.0.1", "-p", &self.port, "-k", "", "-F", "-N", "300"]).args(flags);
        self.process = Some(Running(command.arg("-D").arg(self.folder.path()).spawn().unwrap()));
        eventually("PostgreSQL answers", || sql(&url(&self.port, "postgres"), "SELECT 1").is_some());
    }

    /// As in a crash, no client is told.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            signal(process.0.id().into(), Signal::QUIT);
            process.0.wait().unwrap();
        }
    }

    pub fn new_database(&self) -> String {
        new_database(&self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
