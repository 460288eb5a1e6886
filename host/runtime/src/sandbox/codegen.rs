//! The settings that decide what code wasmtime generates. `build.rs` has this file too, so that its code suits the engine.

use wasmtime::Config;

pub fn config(needs_unwind_info: bool) -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).generate_address_map(false).native_unwind_info(needs_unwind_info);
    config
}
