//! Windows.

#![expect(unsafe_code, reason = "the standard library has no access lists and no locks on part of a file")]

pub mod files;
pub mod keeper;
pub mod locks;
pub mod process;
mod rights;
pub mod signals;

/// Windows does not show one process the command line of another.
pub mod ancestors {
    pub fn command_lines() -> impl Iterator<Item = Vec<String>> {
        std::iter::empty()
    }
}

/// Windows bounds neither the address space nor the open files.
pub mod limits {
    /// Whether generated code has to have tables for unwinding.
    pub const NEEDS_UNWIND_INFO: bool = true;
    /// A file that is mapped cannot be replaced here, and Wine refuses wasmtime's way of mapping one.
    pub const MAPS_CODE: bool = false;

    pub fn address_space_is_limited() -> bool {
        false
    }

    pub fn allow_many_open_files() {}
}
