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

/// How many parts `folder` has, if `project` is that folder or is below it. `project` is a [`real_path`].
pub fn depth(project: &Path, folder: &str) -> Option<u32> {
    let folder = real_path(folder.as_ref());
    (folder.is_absolute() && project.starts_with(&folder)).then(|| folder.components().count() as u32)
}

/// The working folder, unless that is the home folder or above it, where programs start when they have no project.
pub fn of_working_folder() -> Option<PathBuf> {
    let folder = env::current_dir().ok().filter(|folder| folder.parent().is_some())?;
    let is_above_home = env::home_dir().is_some_and(|home| real_path(&home).starts_with(real_path(&folder)));
    (!is_above_home).then_some(folder)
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
