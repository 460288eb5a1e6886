//! The package that an entry runs with `npx` or `uvx`: the interface `packages` of `wit/internal`.

mod download;
mod index_settings;
mod survey;
mod version;

pub use self::{
    download::{file_links, plan_download},
    index_settings::read_index_settings,
    survey::survey,
    version::package_of,
};
