//! Compiled code: from the build, or else compiled once and kept between runs.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader},
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use mcpo_tools_os::{atomic, code_memory, files, limits};
use tempfile::NamedTempFile;
use wasmtime::{Engine, component::Component};

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct Wasm<'a> {
    pub bytes: &'a [u8],
    /// Differs if the bytes do.
    pub fingerprint: &'a str,
    /// What `build.rs` has compiled, which is nothing without the feature `precompile`, or for another platform.
    pub precompiled: &'static PageAligned<[u8]>,
    /// wasmtime cannot have two components at one address.
    pub is_loaded_in_place: AtomicBool,
}

#[repr(C, align(4096))]
pub struct PageAligned<T: ?Sized>(pub T);

/// `host/wasm/NAME.wasm`, with what `build.rs` has made of it.
macro_rules! embed {
    ($name:literal) => {
        Wasm {
            bytes: include_bytes!(concat!("../../../wasm/", $name, ".wasm")),
            fingerprint: env!(concat!("FINGERPRINT_", $name)),
            precompiled: &$crate::sandbox::compiled::PageAligned(*include_bytes!(concat!(
                env!("OUT_DIR"),
                "/",
                $name,
                ".cwasm"
            ))),
            is_loaded_in_place: std::sync::atomic::AtomicBool::new(false),
        }
    };
}
pub(super) use embed;

/// wasmtime refuses code that does not suit the processor, or the engine's settings.
#[expect(unsafe_code, reason = "the code is a constant of this binary, and wasmtime has made it")]
fn load_precompiled(engine: &Engine, wasm: &Wasm) -> wasmtime::Result<Component> {
    let code = &wasm.precompiled.0;
    wasmtime::ensure!(!code.is_empty(), "this build has none");
    if code_memory::RUNS_IN_PLACE && !wasm.is_loaded_in_place.swap(true, Ordering::Relaxed) {
        unsafe { Component::deserialize_raw(engine, code.into()) }
    } else {
        unsafe { Component::deserialize(engine, code) }
    }
}

/// A cache that is missing, damaged or unwritable costs a compilation and nothing else.
/// A process that `runs_long` does not depend on the file afterwards.
pub fn load(engine: &Engine, wasm: &Wasm, cache: Option<&Path>, runs_long: bool) -> wasmtime::Result<Component> {
    match load_precompiled(engine, wasm) {
        Ok(component) => return Ok(component),
        Err(error) => tracing::debug!("no precompiled code is used: {error:#}"),
    }
    let Some(folder) = cache else { return Component::new(engine, wasm.bytes) };
    let mut hasher = DefaultHasher::new();
    (engine.precompile_compatibility_hash(), wasm.fingerprint).hash(&mut hasher);
    let key = format!("{:016x}-", hasher.finish());

    let cached = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut cached = cached.filter(|entry| entry.file_name().to_string_lossy().starts_with(&key));
    let refused = |error: &wasmtime::Error| tracing::debug!("compiled code was found, and not used: {error:#}");
    let load = |entry: fs::DirEntry| load_compiled(engine, &entry.path(), runs_long).inspect_err(refused).ok();
    if let Some(component) = cached.find_map(load) {
        return Ok(component);
    }
    tracing::debug!("compiling the component into {}", folder.display());
    let component = Component::new(engine, wasm.bytes)?;
    let compiled = component.serialize()?;
    discard_old(folder);
    atomic::remove_leftovers(folder);
    let _ = atomic::replace(&folder.join(format!("{key}{:08x}.cwasm", crc32fast::hash(&compiled))), &compiled);
    Ok(component)
}

/// The file is native code, so it must be one that only this user could have written, and whole: its
/// name ends with its checksum.
fn load_compiled(engine: &Engine, path: &Path, runs_long: bool) -> wasmtime::Result<Component> {
    wasmtime::ensure!(files::is_own(files::folder_of(path))? && files::is_own(path)?, "others can write it");
    let is_whole = |checksum: u32| path.to_string_lossy().ends_with(&format!("-{checksum:08x}.cwasm"));
    // Writing over a file that is mapped, as `cp` does, kills the process. So one that runs long maps a copy, which
    // is deleted at once. Unlike code that is read into memory, its unused pages cost nothing.
    let copy = (limits::MAPS_CODE && runs_long).then(|| private_copy(path).ok()).flatten();
    let mapped = if runs_long { copy.as_ref().map(NamedTempFile::path) } else { limits::MAPS_CODE.then_some(path) };
    #[expect(unsafe_code, reason = "it is checked to be what `serialize` wrote")]
    match mapped {
        Some(mapped) => {
            wasmtime::ensure!(is_whole(checksum(&File::open(mapped)?)?), "it is damaged");
            unsafe { Component::deserialize_file(engine, mapped) }
        }
        None => {
            let code = fs::read(path)?;
            wasmtime::ensure!(is_whole(crc32fast::hash(&code)), "it is damaged");
            unsafe { Component::deserialize(engine, code) }
        }
    }
}

fn private_copy(path: &Path) -> io::Result<NamedTempFile> {
    let mut copy = atomic::draft(path, b"")?;
    io::copy(&mut File::open(path)?, copy.as_file_mut())?;
    Ok(copy)
}

fn checksum(file: &File) -> io::Result<u32> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let mut hasher = crc32fast::Hasher::new();
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(hasher.finalize())
}

/// Each release compiles its own file. Recent ones stay, as two versions may be in use.
fn discard_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let old = entry.metadata().is_ok_and(|metadata| files::age(&metadata) > KEPT_FOR);
        if old && entry.path().extension().is_some_and(|kind| kind == "cwasm") {
            let _ = fs::remove_file(entry.path());
        }
    }
}
