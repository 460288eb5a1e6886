//! The committed wasm.

use std::{fs, process::Command};

use serde_json::{Value, json};
use wasmtime::{
    Engine, Store,
    component::{Component, Linker, ResourceTable},
};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView};

use crate::support::{ROOT, Ran, User, each};

#[test]
fn the_wasm_is_built_from_these_sources() {
    let hash = Command::new("python3").arg(format!("{ROOT}/scripts/wasm_inputs.py")).output().unwrap();
    let hash = Ran::from(hash);
    let recorded = fs::read_to_string(format!("{ROOT}/host/wasm/inputs.sha256")).unwrap();
    assert_eq!(hash.stdout, recorded, "the wasm is stale: run scripts/build-wasm. {}", hash.stderr);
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
    assert_eq!(unexported.collect::<Vec<_>>(), ["mcpo_run_script", "mcpo_install_runtime"]);
}

#[test]
fn the_script_engine_imports_only_its_four_functions() {
    let engine = Engine::default();
    let shape = Component::from_file(&engine, format!("{ROOT}/host/wasm/script.wasm")).unwrap().component_type();
    let mut imports: Vec<_> = shape.imports(&engine).map(|(name, _)| name).collect();
    imports.sort_unstable();
    assert_eq!(imports, ["call-tool", "log", "now", "read-result"]);
}

#[test]
fn what_the_gateway_runs_for_each_call_needs_nothing_from_its_host() {
    let engine = Engine::default();
    let component = Component::from_file(&engine, format!("{ROOT}/host/wasm/per_call.wasm")).unwrap();
    assert!(Linker::<()>::new(&engine).instantiate_pre(&component).is_ok());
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
    assert_eq!(described.as_object().unwrap().len(), 12);
    assert!(described["mcpo-search-tools"]["docs"].as_str().unwrap().starts_with("Start here."));
}

#[test]
fn it_exports_only_the_tools() {
    let engine = Engine::default();
    let shape = Component::new(&engine, mcpo_tools::COMPONENT).unwrap().component_type();
    let (tools, others): (Vec<_>, Vec<_>) =
        shape.exports(&engine).map(|(name, _)| name).partition(|name| name.starts_with("mcpo-"));
    assert_eq!((tools.len(), others), (12, vec![]));
}

/// A host that knows nothing of mcpo-tools.
struct Stock {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    table: ResourceTable,
    hooks: Offline,
}

struct Offline;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Offline {
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        Box::new(async { Err(Error::HttpRequestDenied) })
    }
}

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Stock {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.hooks }
    }
}

#[test]
fn it_runs_in_plain_wasmtime_with_stock_wasi() {
    let user = User::new();
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
    wasmtime_wasi_http::p2::add_only_http_to_linker_sync(&mut linker).unwrap();
    let mut wasi = WasiCtx::builder();
    wasi.env("MCPO_CONFIG_PATH", "/folder/config.json").env("MCPO_PRIVILEGES", "UNSANDBOXED_EXEC");
    wasi.preopened_dir(user.path(""), "/folder", FsPerms::ReadWrite).unwrap();
    let stock = Stock { wasi: wasi.build(), http: WasiHttpCtx::new(), table: ResourceTable::new(), hooks: Offline };
    let mut store = Store::new(&engine, stock);
    let instance = linker.instantiate(&mut store, &Component::new(&engine, mcpo_tools::COMPONENT).unwrap()).unwrap();

    let upsert = instance.get_typed_func::<(&str, &str), (String,)>(&mut store, "mcpo-upsert-server").unwrap();
    let (added,) = upsert.call(&mut store, ("a", r#"{"command": "x"}"#)).unwrap();
    assert_eq!(user.servers(), json!({ "a": { "command": "x" } }), "{added}");

    let list = instance.get_typed_func::<(Option<bool>,), (String,)>(&mut store, "mcpo-list-servers").unwrap();
    let (listed,) = list.call(&mut store, (Some(false),)).unwrap();
    assert_eq!(each(&serde_json::from_str::<Value>(&listed).unwrap()["servers"], "name"), ["a"]);
}
