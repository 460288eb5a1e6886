//! Our own files, which no confined server may reach.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use mcpo_tools_os::files::folder_of;
use mcpo_tools_runtime::settings::Settings;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Backups, Home};

/// What each path holds, and the path.
pub struct Protected {
    /// Each path, with the words for what it holds.
    paths: Vec<(&'static str, PathBuf)>,
    /// Found at the start, since the system gives another name once an upgrade has replaced the file.
    program: Option<PathBuf>,
}

impl Protected {
    pub fn new(config: &Path, home: &Home, settings: &Settings) -> Self {
        let mut paths = vec![
            ("the config", config.to_owned()),
            ("an old backup of the config", config.with_added_extension("bak")),
            ("the key, the tokens and the secrets", home.state.clone()),
            ("the named keys", home.state.join("keys.json")),
            ("the secrets", home.state.join("secrets.json")),
            ("the backups of configs", Backups::new(home).folder),
            ("stored results and compiled code", home.cache.clone()),
        ];
        paths.extend(settings.results_dir.clone().map(|folder| ("stored results", folder)));
        paths.extend(settings.audit_log.clone().map(|log| ("the audit log", log)));
        Self { paths, program: env::current_exe().ok() }
    }

    /// For a path that is a link, both the link and its target count. Links can change, so the result is not cached.
    fn resolved(&self) -> Vec<(&'static str, PathBuf)> {
        let both = |(what, path): &(&'static str, PathBuf)| {
            let link = fs::canonicalize(folder_of(path))
                .map_or(path.clone(), |folder| folder.join(path.file_name().unwrap_or_default()));
            [Some(link), fs::canonicalize(path).ok()]
                .into_iter()
                .flatten()
                .map(|path| (*what, path))
                .collect::<Vec<_>>()
        };
        self.paths.iter().flat_map(both).collect()
    }

    /// Takes a path that the entry lists, and its real one. The error says why it cannot be granted.
    pub fn admit(&self, listed: &Path, real: PathBuf, is_written: bool) -> Result<PathBuf, Error> {
        let shown = listed.display();
        let mut protected = self.resolved();
        protected.extend(self.program.clone().filter(|_| is_written).map(|program| ("mcpo-tools itself", program)));
        match protected.iter().find(|(_, path)| path.starts_with(&real) || real.starts_with(path)) {
            Some((what, path)) => Err(Code::InvalidServerConfig
                .because(format!("granting {shown} would expose {what} in {}. Give a narrower path", path.display()))),
            None => Ok(real),
        }
    }

    /// All of these real paths but for what is protected. A folder that holds such a thing is replaced by its other contents.
    pub fn leave_out_of(&self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        let protected = self.resolved();
        let mut unchecked: Vec<_> = paths.into_iter().collect();
        let mut kept = Vec::new();
        while let Some(path) = unchecked.pop() {
            if protected.iter().any(|(_, ours)| path.starts_with(ours)) {
                continue;
            }
            if protected.iter().any(|(_, ours)| ours.starts_with(&path)) {
                let contents = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
                // A rule for a link would be one for its target.
                unchecked.extend(contents.filter(|path| !path.is_symlink()));
            } else {
                kept.push(path);
            }
        }
        kept
    }
}
