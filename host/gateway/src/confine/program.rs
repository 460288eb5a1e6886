//! Finds the files that make up a server's own program.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use mcpo_tools_os::files::folder_of;

use super::writable::Writable;

/// Beside a `bin` folder, these hold the rest of an installation. The whole folder will not do, since `~/.cargo` has a
/// token, and a virtual environment may be a project's own folder.
const INSTALLATION: [&str; 7] = ["bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg"];
/// Commands whose first non-option argument is the real program.
const INTERPRETERS: [&str; 8] = ["python", "node", "bun", "deno", "ruby", "perl", "sh", "bash"];
/// The longest chain of links and interpreters that is followed.
const MAX_STEPS: usize = 16;
const MAX_FIRST_LINE_BYTES: u64 = 256;

pub struct Finder<'a> {
    /// The value of `PATH`.
    pub search_path: &'a OsStr,
    pub cwd: &'a Path,
    pub writable: &'a Writable,
}

impl Finder<'_> {
    /// Some of them may not exist.
    pub fn files(&self, command: &str, args: &[String]) -> Vec<PathBuf> {
        let mut files = self.follow(command);
        let name = command.rsplit('/').next().unwrap_or_default();
        if INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
            let script = args.iter().find(|arg| !arg.starts_with('-')).map(|arg| self.cwd.join(arg));
            files.extend(script.and_then(|script| self.real_file(&script)).into_iter().flat_map(with_packages));
        }
        if ["uv", "uvx"].contains(&name) {
            files.extend(["uv", "python3"].into_iter().flat_map(|helper| self.follow(helper)));
        }
        files
    }

    fn real_file(&self, path: &Path) -> Option<PathBuf> {
        self.writable.resolve(path).ok().filter(|real| real.is_file())
    }

    fn locate(&self, command: &str) -> Option<PathBuf> {
        if command.contains('/') {
            return Some(self.cwd.join(command));
        }
        env::split_paths(self.search_path).map(|folder| folder.join(command)).find(|path| path.is_file())
    }

    /// The installation of a command, of each link that it passes through, and of its interpreter.
    fn follow(&self, command: &str) -> Vec<PathBuf> {
        let next = |program: &PathBuf| match fs::read_link(program) {
            Ok(target) => Some(folder_of(program).join(target)),
            // A file that a confined server can rewrite could name any other as its interpreter.
            Err(_) => {
                self.locate(&interpreter_of(&self.real_file(program).filter(|real| !self.writable.holds(real))?)?)
            }
        };
        let programs = std::iter::successors(self.locate(command), next).take(MAX_STEPS);
        programs.map_while(|program| self.installation(&program)).flatten().collect()
    }

    fn installation(&self, program: &Path) -> Option<Vec<PathBuf>> {
        let mut files = with_packages(self.real_file(program)?);
        let folder = self.writable.resolve(folder_of(program)).ok()?;
        match (folder.file_name().and_then(OsStr::to_str), folder.parent()) {
            (Some("bin"), Some(prefix)) => {
                files.extend(INSTALLATION.map(|part| prefix.join(part)));
                // `~/.local/share` has other programs' data.
                let is_personal = prefix.ends_with(".local") || env::home_dir().is_some_and(|home| home == prefix);
                files.extend((!is_personal).then(|| prefix.join("share")));
            }
            // pyenv, asdf and mise keep their versions beside their shims.
            (Some("shims"), Some(manager)) => files.push(manager.into()),
            _ => {}
        }
        Some(files)
    }
}

/// A file, and wherever Node would look for its packages.
fn with_packages(file: PathBuf) -> Vec<PathBuf> {
    let packages =
        file.ancestors().skip(1).flat_map(|folder| ["node_modules", "package.json"].map(|name| folder.join(name)));
    packages.chain([file.clone()]).collect()
}

/// The program that a script's `#!` line names.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(MAX_FIRST_LINE_BYTES).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let mut words = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(Into::into)
}
