//! The wasmtime engine, and the bounds on its instances.

use std::sync::Arc;

use mcpo_tools_os::{code_memory, limits};
use wasmtime::{CustomCodeMemory, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use super::{codegen, kept::MAX_KEPT, quota::Quota};

/// With the spare one.
const MAX_INSTANCES: u32 = Quota::TOTAL + MAX_KEPT + 1;
pub const MAX_MEMORY_BYTES: usize = 1 << 30;
/// Memory that a pooled instance keeps, since clearing it is quicker than faulting it in again.
const RESIDENT_BYTES: usize = 512 << 10;
/// Room for a script to recurse until its engine's own check stops it.
const STACK_BYTES: usize = 4 << 20;

/// With `pooled`, instances reuse memory, which repays its set-up only over many calls.
pub fn new(pooled: bool) -> wasmtime::Result<Engine> {
    let mut config = codegen::config(limits::NEEDS_UNWIND_INFO);
    config.max_wasm_stack(STACK_BYTES).async_stack_size(STACK_BYTES + (1 << 20)).wasm_backtrace_max_frames(None);
    if code_memory::RUNS_IN_PLACE {
        config.with_custom_code_memory(Some(Arc::new(CodeInPlace)));
    }
    if limits::address_space_is_limited() {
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
    Engine::new(&config).or_else(|_| Engine::new(config.allocation_strategy(InstanceAllocationStrategy::OnDemand)))
}

/// Runs precompiled code from the binary's own pages.
struct CodeInPlace;

impl CustomCodeMemory for CodeInPlace {
    fn required_alignment(&self) -> usize {
        code_memory::PAGE_BYTES
    }

    #[expect(unsafe_code, reason = "wasmtime gives whole pages of code, which nothing writes to any more")]
    fn publish_executable(&self, code: *const u8, length: usize) -> wasmtime::Result<()> {
        Ok(unsafe { code_memory::make_executable(code, length) }?)
    }

    /// The pages are either part of the binary, or about to be unmapped.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}
