//! `call -o FILE`.

use std::{
    fs::{self, File, OpenOptions},
    path::{Path, PathBuf},
};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::{Value, value::RawValue};

use super::{exit::Result, output};
use crate::error::Fault;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A file that can be written. It keeps its old content until it is saved.
pub struct Destination {
    path: PathBuf,
    /// Whether it was made for this call, and so goes if the call fails.
    is_provisional: bool,
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        let is_provisional = path != "-" && File::create_new(path).is_ok();
        if path != "-" {
            OpenOptions::new()
                .append(true)
                .open(path)
                .or_else(|_| File::create_new(path))
                .map_err(Fault::io("write", path))?;
        }
        Ok(Self { path: path.into(), is_provisional })
    }

    pub fn save(mut self, body: &RawValue) -> Result {
        let content = content_of(body);
        if self.path == Path::new("-") {
            return output::bytes(&content);
        }
        fs::write(&self.path, &content).map_err(Fault::io("write", &self.path))?;
        self.is_provisional = false;
        output::remark("note", &format!("saved {} bytes in {}", content.len(), self.path.display()));
        Ok(())
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.is_provisional {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The bytes of a body's one binary block, or its text, or else its JSON.
fn content_of(body: &RawValue) -> Vec<u8> {
    let value: Value = serde_json::from_str(body.get()).unwrap_or_default();
    let blocks = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
    let mut binary: Vec<_> = blocks.iter().filter_map(decode).collect();
    if binary.len() == 1 {
        for caption in blocks.iter().filter(|block| decode(block).is_none()) {
            output::remark("note", &caption.as_str().map_or_else(|| caption.to_string(), Into::into));
        }
        return binary.remove(0);
    }
    if binary.len() > 1 {
        output::remark("warning", &format!("the body has {} binary blocks, so it is saved as JSON", binary.len()));
    }
    match value.as_str().or_else(|| resource_of(&value)?["text"].as_str()) {
        Some(text) => text.into(),
        None => format!("{}\n", body.get()).into(),
    }
}

fn resource_of(block: &Value) -> Option<&Value> {
    block.get("resource").filter(|_| block["type"] == "resource")
}

fn decode(block: &Value) -> Option<Vec<u8>> {
    let encoded = match block.as_str() {
        Some(uri) => uri.strip_prefix("data:")?.split_once(";base64,")?.1,
        None => resource_of(block)?["blob"].as_str()?,
    };
    BASE64.decode(encoded.replace(['\r', '\n'], "")).ok()
}
