//! The few rules about the source that the compiler cannot hold. It enforces the layers themselves, which are crates.

use std::fs;

use crate::support::{ROOT, files_in};

/// The files below `folder` whose code, apart from its tests, has one of `words`.
fn files_with(folder: &str, words: &[&str]) -> Vec<String> {
    let mut files = files_in(folder);
    files.retain(|file| file.contains("/src/") && file.ends_with(".rs") && !file.contains("/tests"));
    files.retain(|file| {
        let text = fs::read_to_string(format!("{ROOT}/{file}")).unwrap();
        let code = text.lines().take_while(|line| *line != "mod tests {" && !line.starts_with("#[cfg(all(test"));
        code.filter(|line| !line.trim().starts_with("//")).any(|line| words.iter().any(|word| line.contains(word)))
    });
    files
}

#[track_caller]
fn assert_all_in(folder: &str, files: &[String]) {
    assert!(!files.is_empty() && files.iter().all(|file| file.starts_with(folder)), "{files:#?}");
}

#[test]
fn only_os_knows_the_platform() {
    let words = ["rustix", "process_wrap", "windows_sys", "(unix", "(windows", "target_os", "os::unix", "signal::unix"];
    assert_all_in("host/os/", &files_with("host", &words));
}

#[test]
fn only_the_runtime_names_wasmtime() {
    assert_all_in("host/runtime/", &files_with("host", &["wasmtime::", "wasmtime_"]));
}

#[test]
fn no_side_variable_bypasses_the_internal_interface() {
    assert_eq!(["host", "component"].map(|folder| files_with(folder, &["MCPO_HOST_"])).concat(), [""; 0]);
}

#[test]
fn the_host_spells_no_tools_name() {
    for tool in mcpo_tools::tools() {
        assert_eq!(files_with("host", &[&format!("{:?}", tool.name())]), [""; 0], "{}", tool.name());
    }
}
