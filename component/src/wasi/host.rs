//! The imports of `wit/seam`.

use crate::{
    platform::BundledHost,
    seam::{Facts, Image, bindings::mcpo::seam::host},
};

pub struct Host;

impl BundledHost for Host {
    fn facts(&self) -> Facts {
        host::get_facts()
    }

    fn project_depth(&self, folder: &str) -> Option<u32> {
        host::project_depth(folder)
    }

    fn show_image(&self, image: &Image) {
        host::show_image(image);
    }

    fn store_result(&self, body: &[u8]) -> Option<String> {
        host::store_result(body)
    }
}
