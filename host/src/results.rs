//! The folder of oversized results, kept private and bounded.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

const MAX_AGE: Duration = Duration::from_hours(24);
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// Tidying reads the whole folder, so the count is bounded too.
const MAX_FILES: usize = 1000;

/// The folder may be the user's own, so only what the component writes is touched.
fn is_result(name: &str) -> bool {
    name.strip_suffix(".json").is_some_and(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Deletes results past the age and size limits, the oldest first, and gives the others the mode
/// that WASI cannot. Another process may be doing the same, so failures mean nothing.
pub fn tidy(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let results = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_result)).filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((crate::files::age(&entry), metadata, entry.path()))
    });
    let mut results: Vec<_> = results.collect();
    results.sort_by_key(|(age, ..)| *age);
    let mut total = 0;
    for (index, (age, metadata, path)) in results.into_iter().enumerate() {
        total += metadata.len();
        if age > MAX_AGE || index >= MAX_FILES || (index > 0 && total > MAX_TOTAL_BYTES) {
            fs::remove_file(path).unwrap_or_default();
        } else if metadata.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(path, Permissions::from_mode(0o600)).unwrap_or_default();
        }
    }
}
