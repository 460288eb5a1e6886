//! Which of the system's settings a confined process may read.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::process::geteuid;

const FOLDER: &str = "/etc";

/// All of `/etc`, whose modes keep its passwords and keys from an ordinary user. Root owns those even with no
/// capability, so it gets only what everyone may read.
pub fn system_settings() -> Vec<PathBuf> {
    if geteuid().is_root() { public_parts(Path::new(FOLDER)) } else { vec![FOLDER.into()] }
}

/// The fewest paths that cover what everyone may read in `folder`. Links are left out, since their targets decide.
fn public_parts(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut parts = Vec::new();
    let mut is_all_public = true;
    for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
        let path = entry.path();
        let public = match entry.metadata() {
            Ok(metadata) if metadata.is_dir() && metadata.mode() & 0o005 == 0o005 => public_parts(&path),
            Ok(metadata) if !metadata.is_dir() && metadata.mode() & 0o004 != 0 => vec![path.clone()],
            _ => Vec::new(),
        };
        is_all_public &= public == [path];
        parts.extend(public);
    }
    if is_all_public { vec![folder.into()] } else { parts }
}

#[cfg(test)]
mod tests {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_folder_is_split_only_around_what_is_private() {
        let root = tempfile::tempdir().unwrap();
        let files = [("open/a", 0o644), ("mixed/a", 0o644), ("mixed/key", 0o640), ("closed/a", 0o644)];
        for (name, mode) in files {
            let file = root.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, "").unwrap();
            fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        }
        for (name, mode) in [("open", 0o755), ("mixed", 0o755), ("closed", 0o710)] {
            fs::set_permissions(root.path().join(name), Permissions::from_mode(mode)).unwrap();
        }
        std::os::unix::fs::symlink("key", root.path().join("mixed/link")).unwrap();

        let mut parts = public_parts(root.path());
        parts.sort();
        assert_eq!(parts, ["mixed/a", "open"].map(|name| root.path().join(name)));
    }
}
