//! The committed wasm.

use std::{fs, path::PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use wasmtime::{Engine, component::Component};

use crate::support::{ROOT, User};

fn sources(path: PathBuf) -> Vec<String> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|kind| kind == "rs" || kind == "toml" || kind == "wit") => {
            vec![path.display().to_string()]
        }
        Err(_) => Vec::new(),
    }
}

#[test]
fn the_wasm_is_built_from_these_sources() {
    let roots = ["component", "tests/rogue", "wit/world.wit"];
    let mut files: Vec<_> = roots.iter().flat_map(|root| sources(PathBuf::from(ROOT).join(root))).collect();
    files.sort();
    let hash = files.iter().fold(Sha256::new(), |hash, file| hash.chain_update(fs::read(file).unwrap()));
    let recorded = fs::read_to_string(format!("{ROOT}/host/mcpo-tools.wasm.sources")).unwrap();
    assert_eq!(format!("{:x}", hash.finalize()), recorded.trim(), "the wasm is stale: run scripts/build-wasm");
}

#[test]
fn it_imports_only_these_interfaces_and_exports_every_tool() {
    let engine = Engine::default();
    let shape = Component::new(&engine, mcpo_tools::COMPONENT).unwrap().component_type();
    let mut imports: Vec<_> = shape.imports(&engine).map(|(name, _)| name.trim_end_matches("@0.2.12")).collect();
    imports.sort_unstable();
    let expected = "cli/environment clocks/monotonic-clock clocks/wall-clock filesystem/preopens filesystem/types \
                    http/outgoing-handler http/types io/error io/poll io/streams random/random";
    assert_eq!(imports, expected.split(' ').map(|name| format!("wasi:{name}")).collect::<Vec<_>>());

    let exports: Vec<_> = shape.exports(&engine).map(|(name, _)| name.replace('-', "_")).collect();
    let unexported =
        mcpo_tools::tools().iter().map(|tool| tool.name()).filter(|name| !exports.iter().any(|export| export == name));
    assert_eq!(unexported.collect::<Vec<_>>(), ["mcpo_install_runtime"]);
}

#[test]
fn the_component_command_writes_it_with_its_descriptions() {
    let user = User::bare();
    assert_eq!(user.run(&["component", "-o", "out.wasm"]).code, 0);
    let wasm = fs::read(user.path("out.wasm")).unwrap();
    assert!(wasm == mcpo_tools::COMPONENT && user.command(&["component"]).output().unwrap().stdout == wasm);

    let marker = b"package-docs\x01";
    let start = wasm.windows(marker.len()).position(|window| window == marker).unwrap() + marker.len();
    let docs: Value = serde_json::Deserializer::from_slice(&wasm[start..]).into_iter().next().unwrap().unwrap();
    let described = &docs["worlds"]["root"]["func_exports"];
    assert_eq!(described.as_object().unwrap().len(), 10);
    assert!(described["mcpo-search-tools"]["docs"].as_str().unwrap().starts_with("Start here."));
}
