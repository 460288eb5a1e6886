//! The wasmtime engine, and compiled code kept between runs.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader},
    os::unix::fs::MetadataExt,
    path::Path,
    thread,
    time::Duration,
};

use rustix::process::{Resource, geteuid, getrlimit};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, component::Component};

use super::{MAX_INSTANCES, MAX_MEMORY_BYTES};
use crate::files;

/// How long a guest computes before it lets other calls run.
const TIME_SLICE: Duration = Duration::from_millis(20);
/// Memory that a pooled instance keeps, since clearing it is quicker than faulting it in again.
const RESIDENT_BYTES: usize = 512 << 10;
const KEPT_COMPILED_FOR: Duration = Duration::from_hours(30 * 24);

pub fn new(pooled: bool) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    if getrlimit(Resource::As).current.is_some() {
        // Under `ulimit -v` there is no room to reserve 4 GiB for each instance.
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    } else if pooled {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(MAX_INSTANCES).total_memories(MAX_INSTANCES).total_stacks(MAX_INSTANCES);
        pool.total_core_instances(4 * MAX_INSTANCES).total_tables(4 * MAX_INSTANCES).max_memory_size(MAX_MEMORY_BYTES);
        pool.table_keep_resident(RESIDENT_BYTES).max_unused_warm_slots(4);
        // Without the scan, pages that were never touched would be cleared, and so made resident, too.
        if PoolingAllocationConfig::is_pagemap_scan_available() {
            pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(RESIDENT_BYTES);
        }
        config.allocation_strategy(pool);
    }
    // Some machines have too little address space for the pool.
    let engine = Engine::new(&config)
        .or_else(|_| Engine::new(config.allocation_strategy(InstanceAllocationStrategy::OnDemand)))?;

    let weak = engine.weak();
    thread::Builder::new().name("epoch".into()).spawn(move || {
        while weak.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            thread::sleep(TIME_SLICE);
        }
    })?;
    Ok(engine)
}

/// A cache that is missing, damaged or unwritable costs a compilation and nothing else.
pub fn load(engine: &Engine, wasm: &[u8], cache: Option<&Path>) -> wasmtime::Result<Component> {
    let Some(folder) = cache else { return Component::new(engine, wasm) };
    let mut hasher = DefaultHasher::new();
    (engine.precompile_compatibility_hash(), crc32fast::hash(wasm), wasm.len()).hash(&mut hasher);
    let key = format!("{:016x}-", hasher.finish());

    let cached = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut cached = cached.filter(|entry| entry.file_name().to_string_lossy().starts_with(&key));
    if let Some(component) = cached.find_map(|entry| load_compiled(engine, &entry.path()).ok()) {
        return Ok(component);
    }
    let component = Component::new(engine, wasm)?;
    let compiled = component.serialize()?;
    discard_old(folder);
    drop(files::replace(&folder.join(format!("{key}{:08x}.cwasm", crc32fast::hash(&compiled))), &compiled));
    Ok(component)
}

/// The file is native code, so it must be one that only this user could have written, and whole: its
/// name ends with its checksum.
fn load_compiled(engine: &Engine, path: &Path) -> wasmtime::Result<Component> {
    let file = File::open(path)?;
    let private = |metadata: fs::Metadata| metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o022 == 0;
    wasmtime::ensure!(private(file.metadata()?) && private(files::folder_of(path).metadata()?), "others can write it");
    wasmtime::ensure!(path.to_string_lossy().ends_with(&format!("-{:08x}.cwasm", checksum(&file)?)), "it is damaged");
    #[expect(unsafe_code, reason = "checked above to be what `serialize` wrote; it is replaced, never changed")]
    unsafe {
        Component::deserialize_file(engine, path)
    }
}

fn checksum(file: &File) -> io::Result<u32> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(64 << 10, file), crc32fast::Hasher::new());
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(hasher.finalize())
}

/// Each release compiles its own file. Recent ones stay, as two versions may be in use.
fn discard_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if files::age(&entry) > KEPT_COMPILED_FOR && entry.path().extension().is_some_and(|kind| kind == "cwasm") {
            fs::remove_file(entry.path()).unwrap_or_default();
        }
    }
}
