//! The imports of `wit/internal`.

use std::{io, time::Duration};

use crate::{
    internal::{
        CallContext, Image,
        bindings::mcpo::internal::{host, results},
    },
    platform::{BundledHost, File},
};

pub struct Host;

impl BundledHost for Host {
    fn call_context(&self) -> CallContext {
        host::get_call_context()
    }

    fn read_config(&self) -> Option<io::Result<File>> {
        let host::ConfigFile { content, age_ms } = host::read_config()?;
        Some(
            content
                .map(|bytes| File { bytes, age: Duration::from_millis(age_ms) })
                .ok_or(io::ErrorKind::NotFound.into()),
        )
    }

    fn kept_schema(&self, path: &str) -> Option<String> {
        host::kept_schema(path)
    }

    fn keep_schema(&self, path: &str, schema: &str) {
        host::keep_schema(path, schema);
    }

    fn project_depth(&self, folder: &str) -> Option<u32> {
        host::project_depth(folder)
    }

    fn has_further_root(&self, folder: &str) -> bool {
        host::has_further_root(folder)
    }

    fn link_target(&self, path: &str) -> Option<String> {
        host::link_target(path)
    }

    fn show_image(&self, image: &Image) {
        host::show_image(image);
    }

    fn store_result(&self, body: &[u8]) -> Option<String> {
        results::store_result(body)
    }

    fn known_shape(&self, project: Option<&str>, tool: &str) -> Option<String> {
        host::known_shape(project, tool)
    }

    fn keep_shape(&self, project: Option<&str>, shape: &str) {
        host::keep_shape(project, shape);
    }

    fn search_indexes(&self, specs: &[(String, String)]) -> Vec<Option<Vec<u8>>> {
        host::search_indexes(specs)
    }
}
