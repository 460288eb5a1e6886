//! Which folder counts as a project.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::files::expand_home;

/// One spelling for all that lead to the same folder. A folder that does not exist here keeps its own.
pub fn real_path(folder: &Path) -> PathBuf {
    let folder = expand_home(&folder.to_string_lossy());
    match fs::canonicalize(&folder) {
        // Few programs take the `\\?\` that Windows puts before the result.
        Ok(real) => real
            .to_str()
            .and_then(|real| real.strip_prefix(r"\\?\"))
            .filter(|rest| !rest.starts_with("UNC"))
            .map_or(real.clone(), PathBuf::from),
        Err(_) => folder.components().collect(),
    }
}

/// As [`real_path`], and the links on the way to a path that does not exist yet are followed too.
pub fn real_path_of_new(path: &Path) -> PathBuf {
    let path = expand_home(&path.to_string_lossy());
    let existing = path.ancestors().find(|above| above.exists()).unwrap_or(&path);
    real_path(existing).join(path.strip_prefix(existing).unwrap_or(&path)).components().collect()
}

/// Where a path leads, if a link on its way takes it elsewhere.
pub fn link_target(path: &str) -> Option<PathBuf> {
    Some(real_path_of_new(path.as_ref())).filter(|real| *real != expand_home(path))
}

/// How many parts `folder` has, if `project` is that folder or is below it. `project` is a [`real_path`].
pub fn depth(project: &Path, folder: &str) -> Option<u32> {
    let folder = real_path(folder.as_ref());
    (folder.is_absolute() && project.starts_with(&folder)).then(|| folder.components().count() as u32)
}

/// Whether a real path can be a project. Programs start in the home folder or above it when they have none.
pub fn can_be_project(folder: &Path) -> bool {
    folder.parent().is_some() && !env::home_dir().is_some_and(|home| real_path(&home).starts_with(folder))
}

/// The working folder, if that can be a project.
pub fn of_working_folder() -> Option<PathBuf> {
    env::current_dir().ok().filter(|folder| can_be_project(&real_path(folder)))
}

/// The real path of the nearest folder with `.git`, from `folder` up to below the home folder.
pub fn repository_around(folder: &Path) -> Option<PathBuf> {
    let folder = real_path(folder);
    let mut candidates = folder.ancestors().take_while(|candidate| can_be_project(candidate));
    candidates.find(|candidate| candidate.join(".git").exists()).map(Path::to_owned)
}

/// Whether `folder` is in a dot-folder of the home folder, where programs keep their own files.
pub fn is_in_dot_folder(folder: &Path) -> bool {
    let Some(home) = env::home_dir() else { return false };
    real_path(folder).strip_prefix(real_path(&home)).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
}

/// The name under which something of a project's is stored. No server's or secret's own name has a slash.
pub fn scoped_name(name: &str, project: Option<&Path>) -> String {
    match project {
        Some(project) => format!("{name}/{}", project.display()),
        None => name.into(),
    }
}

/// The name under which something of one person's is stored. A project's path never starts so.
pub fn personal_name(name: &str, person: Option<&str>) -> String {
    match person {
        Some(person) => format!("{name}/user {person}"),
        None => name.into(),
    }
}
