//! Reports the paths that Landlock is about to refuse. seccomp does not see that verdict, so each path is compared with
//! the grants. Nothing is allowed or refused on the word of this.

use std::{
    env, fs,
    path::{Component, Path, PathBuf},
    time::{Duration, Instant},
};

use rustix::fs::OFlags;

use super::{
    notification::report,
    path_calls::{PathCall, is_for_writing},
};
use crate::confinement::{Confinement, Denial};

const MAX_REPORTS_A_SECOND: u32 = 200;
/// No entry can grant these, or needs to.
const NEVER_REPORTED: [&str; 8] =
    ["/proc", "/dev/fd", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

pub struct RefusalWatch {
    confinement: Confinement,
    /// The folders of `PATH`, which programs list in search of other programs.
    search_path: Vec<PathBuf>,
    /// Folders that are too wide to grant, so that a new name in one of them is reported in the folder's place.
    wide_folders: Vec<PathBuf>,
    /// When the current second began, and how many reports it has had.
    reported: (Instant, u32),
}

impl RefusalWatch {
    pub fn new(confinement: &Confinement, search_path: &str) -> Self {
        let real = |folder: PathBuf| fs::canonicalize(folder).ok();
        Self {
            confinement: confinement.clone(),
            search_path: env::split_paths(search_path).filter_map(real).collect(),
            wide_folders: env::home_dir().into_iter().chain(["/tmp".into(), "/".into()]).filter_map(real).collect(),
            reported: (Instant::now(), 0),
        }
    }

    pub fn note(&mut self, call: &PathCall) {
        match call {
            PathCall::Open { path, flags, .. } if is_for_writing(*flags) || flags.contains(OFlags::CREATE) => {
                self.use_object(Denial::WRITE, path);
                if flags.contains(OFlags::CREATE) {
                    self.make_name(path, "");
                }
            }
            PathCall::Open { path, .. } | PathCall::Run(path) => self.use_object(Denial::READ, path),
            PathCall::Truncate(path) => self.use_object(Denial::WRITE, path),
            PathCall::MakeFolder(path) => self.make_name(path, "/"),
            PathCall::MakeNode(path) => self.make_name(path, ""),
            PathCall::Remove(path) => self.remove_name(path),
            PathCall::Link { from, to } | PathCall::Rename { from, to, .. } => {
                self.remove_name(from);
                self.remove_name(to);
                self.make_name(to, "");
            }
        }
    }

    /// For a change that the supervisor itself has refused.
    pub fn note_write(&mut self, real: &Path) {
        self.report_unless_granted(Denial::WRITE, real, "");
    }

    /// A path that does not exist would fail unconfined too.
    fn use_object(&mut self, key: &'static str, path: &Path) {
        if !self.seems_granted(key, path)
            && let Ok(real) = fs::canonicalize(path)
            && !(key == Denial::READ && self.search_path.contains(&real))
        {
            self.report_unless_granted(key, &real, "");
        }
    }

    /// `ending` marks a name that is to be a folder.
    fn make_name(&mut self, path: &Path, ending: &str) {
        if !self.seems_granted(Denial::WRITE, path) && path.symlink_metadata().is_err() {
            self.change_folder_of(path, ending);
        }
    }

    fn remove_name(&mut self, path: &Path) {
        if !self.seems_granted(Denial::WRITE, path) && path.symlink_metadata().is_ok() {
            self.change_folder_of(path, "");
        }
    }

    fn change_folder_of(&mut self, path: &Path, ending: &str) {
        let Some((Ok(folder), name)) = path.parent().map(fs::canonicalize).zip(path.file_name()) else { return };
        match self.wide_folders.contains(&folder) {
            true => self.report_unless_granted(Denial::WRITE, &folder.join(name), ending),
            false => self.report_unless_granted(Denial::WRITE, &folder, ""),
        }
    }

    /// Nearly every call ends here, with no system call. A link that leads out of a granted folder goes unnoticed.
    fn seems_granted(&self, key: &str, path: &Path) -> bool {
        is_never_reported(path)
            || (!self.confinement.is_diagnosed
                && self.is_granted(key, path)
                && !path.components().any(|part| part == Component::ParentDir))
    }

    fn is_granted(&self, key: &str, path: &Path) -> bool {
        let Confinement { read, write, .. } = &self.confinement;
        let bytes = path.as_os_str().as_encoded_bytes();
        // Comparing the bytes first is many times quicker.
        let holds =
            |granted: &PathBuf| bytes.starts_with(granted.as_os_str().as_encoded_bytes()) && path.starts_with(granted);
        write.iter().any(holds) || (key == Denial::READ && read.iter().any(holds))
    }

    fn report_unless_granted(&mut self, key: &'static str, real: &Path, ending: &str) {
        if self.is_granted(key, real) || is_never_reported(real) {
            return;
        }
        if self.reported.0.elapsed() > Duration::from_secs(1) {
            self.reported = (Instant::now(), 0);
        }
        if self.reported.1 < MAX_REPORTS_A_SECOND {
            self.reported.1 += 1;
            report(key, format!("{}{ending}", real.display()));
        }
    }
}

fn is_never_reported(path: &Path) -> bool {
    NEVER_REPORTED.iter().any(|folder| path.starts_with(folder))
}
