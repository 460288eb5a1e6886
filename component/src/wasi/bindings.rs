//! The bindings of the world `tools`, and the section from which other hosts read its descriptions.
#![allow(unsafe_code, missing_docs, clippy::all, reason = "generated")]

wit_bindgen::generate!({ path: "../wit", world: "tools", generate_all });

const DOCS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/package-docs"));

#[used]
#[unsafe(link_section = "package-docs")]
static PACKAGE_DOCS: [u8; DOCS.len()] = *DOCS.first_chunk().expect("the lengths are equal");
