//! The shape of the source: layers, no cycles, and one place for the platform.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::source::{Source, crate_sources};

/// A top-level module of the host uses only those on earlier lines.
const LAYERS: &[&[&str]] = &[
    &["clock", "error", "indent", "lines", "seam", "text"],
    &["raw_object"],
    &["client_info", "event"],
    &["rpc"],
    &["child", "os"],
    &["project"],
    &["settings", "tool"],
    &["store", "http"],
    &["attended", "target"],
    &["grant"],
    &["sandbox"],
    &["oauth", "python"],
    &["diff"],
    &["daemon", "edit", "review"],
    &["invoke"],
    &["mcp", "page"],
    &["cli"],
];

#[track_caller]
fn assert_none(faults: BTreeSet<String>) {
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_hosts_modules_use_only_lower_layers() {
    let sources = crate_sources("host/src");
    let mut faults = BTreeSet::new();
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    for source in &sources {
        let Some(own) = source.module.first() else { continue };
        if layer(own).is_none() {
            faults.insert(format!("{own} is in no layer"));
        }
        for used in source.uses(&sources) {
            if used.module.first().is_some_and(|other| other != own && layer(other) >= layer(own)) {
                faults.insert(format!("{} uses {}", source.file, used.file));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    for folder in ["host/src", "component/src"] {
        let sources = crate_sources(folder);
        let files_used = |source: &Source| source.uses(&sources).iter().map(|used| used.file.clone()).collect();
        let mut graph: BTreeMap<&String, BTreeSet<String>> =
            sources.iter().map(|source| (&source.file, files_used(source))).collect();
        // A file that uses none of the rest, or that none of them uses, is on no cycle.
        while let Some(file) = graph.keys().copied().find(|file| {
            graph[file].iter().all(|used| !graph.contains_key(used)) || graph.values().all(|used| !used.contains(*file))
        }) {
            graph.remove(file);
        }
        let edges = graph.iter().flat_map(|(file, used)| used.iter().map(move |used| (file, used)));
        let cyclic = edges.filter(|(_, used)| graph.contains_key(used));
        assert_none(cyclic.map(|(file, used)| format!("{file} uses {used}")).collect());
    }
}

#[test]
fn only_os_knows_the_platform() {
    let mut faults = BTreeSet::new();
    for source in crate_sources("host/src").iter().filter(|source| !source.file.starts_with("host/src/os/")) {
        for path in &source.paths {
            let whole = path.join("::");
            if ["rustix", "process_wrap", "windows_sys", "unix", "windows", "target_os"].contains(&path[0].as_str())
                || whole.starts_with("std::os")
                || whole.contains("signal::unix")
            {
                faults.insert(format!("{} has {whole}", source.file));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn no_side_variable_crosses_the_seam() {
    let sources = ["host/src", "component/src"].into_iter().flat_map(crate_sources);
    assert_none(sources.filter(|source| source.text.contains("MCPO_HOST_")).map(|source| source.file).collect());
}

#[test]
fn the_host_spells_no_tools_name() {
    let mut faults = BTreeSet::new();
    for source in crate_sources("host/src") {
        let named = mcpo_tools::tools().iter().filter(|tool| source.tokens.contains(&format!("{:?}", tool.name())));
        faults.extend(named.map(|tool| format!("{} has {:?}", source.file, tool.name())));
    }
    assert_none(faults);
}
