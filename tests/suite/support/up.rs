//! A running `mcpo-tools up`, and the processes around it.

use std::{
    fs::{self, File},
    process::Command,
    sync::OnceLock,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{
    Running, User, eventually,
    mcpo::python,
    mock::{Message, request},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Builtin,
    Mcpo,
}

impl Engine {
    /// The built-in one is left to be the default.
    pub fn of(self, user: &User) -> User {
        if self == Self::Mcpo { user.with("MCPO_ENGINE", "mcpo") } else { user.clone() }
    }

    pub fn up(self, user: &User) -> Up {
        Up::start(&self.of(user))
    }
}

/// Makes two tests of each function that takes an [`Engine`].
macro_rules! on_both_engines {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::support::up::Engine;

            #[test]
            fn builtin() {
                super::$test(Engine::Builtin);
            }

            #[test]
            fn mcpo() {
                super::$test(Engine::Mcpo);
            }
        }
    )+};
}
pub(crate) use on_both_engines;

pub struct Up {
    pub user: User,
    pub url: String,
    pub process: Running,
    key: OnceLock<String>,
}

impl Up {
    /// Other commands find it with nothing set but the home folder and the config path.
    pub fn start(user: &User) -> Self {
        Self::with_flags(user, &[])
    }

    pub fn with_flags(user: &User, flags: &[&str]) -> Self {
        let user = user.with("MCPO_PYTHON", python());
        let mut command = user.command(&[&["up", "--port", "0"], flags].concat());
        let process = Running(command.stderr(File::create(user.path("up.stderr")).unwrap()).spawn().unwrap());
        let mut up = Self { user, url: String::new(), process, key: OnceLock::new() };
        eventually("up serves", || up.stderr().contains("prints the API key"));
        up.url = up.stderr().split(' ').find(|word| word.starts_with("http://")).unwrap().into();
        up
    }

    /// With these servers in its config.
    pub fn of(servers: Value) -> Self {
        let user = User::new();
        user.write_servers(servers);
        Self::start(&user)
    }

    /// POSTs to `SERVER/TOOL` as any client of mcpo would.
    pub fn post(&self, route: &str, headers: &[&str], body: &str) -> Message {
        request(&self.url, &format!("POST /{route}"), &[&[&*self.authorization()], headers].concat(), body)
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.user.path("up.stderr")).unwrap()
    }

    pub fn authorization(&self) -> String {
        format!("Authorization: Bearer {}", self.key.get_or_init(|| self.user.run(&["key"]).stdout).trim())
    }

    /// What the fixture says of its process.
    pub fn about(&self, server: &str) -> Value {
        self.user.call(server, "about", json!({}))["body"].take()
    }

    /// The command lines of all processes below it, apart from its fork server.
    pub fn descendants(&self) -> Vec<(u64, String)> {
        let all = processes();
        let mut found = vec![(u64::from(self.process.0.id()), String::new())];
        let mut next = 0;
        while let Some((parent, _)) = found.get(next).cloned() {
            found.extend(all.iter().filter(|process| process.1 == parent).map(|(pid, _, line)| (*pid, line.clone())));
            next += 1;
        }
        let is_fork_server = |pid, line: &str| {
            line.ends_with("--keep") && all.iter().any(|process| process.0 == pid && process.1 == found[0].0)
        };
        found[1..].iter().filter(|(pid, line)| !is_fork_server(*pid, line)).cloned().collect()
    }
}

/// The id, parent and command line of each living process.
pub fn processes() -> Vec<(u64, u64, String)> {
    let listing = Command::new("ps").args(["-Aww", "-o", "pid=,ppid=,stat=,args="]).output().unwrap().stdout;
    let process = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let living = !words.get(2)?.starts_with('Z');
        living.then_some((words[0].parse().ok()?, words[1].parse().ok()?, words[3..].join(" ")))
    };
    String::from_utf8_lossy(&listing).lines().filter_map(process).collect()
}

pub fn is_alive(pid: u64) -> bool {
    processes().iter().any(|process| process.0 == pid)
}

/// The process may have ended already.
pub fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap_or_default();
}

/// The process itself, its parent, and so on.
pub fn lineage(pid: u64) -> Vec<u64> {
    let all = processes();
    let parent = |pid: &u64| all.iter().find(|process| process.0 == *pid).map(|process| process.1);
    std::iter::successors(Some(pid), parent).collect()
}
