//! What a result's body is as a file: the interface `output` of `wit/internal`.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use crate::{internal::FileContent, json::Json};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The bytes of a body's one binary block, or its text, or else its JSON.
pub fn file_content(body: &str) -> FileContent {
    let value = Json::parse(body).unwrap_or(Json::NULL);
    let blocks = if value.is_array() { value.children().map(|item| item.value).collect() } else { vec![value] };
    let mut binary = Vec::new();
    let mut others = Vec::new();
    for block in blocks {
        match decode(block) {
            Some(bytes) => binary.push(bytes),
            None => others.push(block),
        }
    }
    if binary.len() == 1 {
        let notes = others.into_iter().map(|block| block.text().unwrap_or(block.as_str().into()).into()).collect();
        return FileContent { bytes: binary.remove(0), notes, warning: None };
    }
    let warning =
        (binary.len() > 1).then(|| format!("the body has {} binary blocks, so it is saved as JSON", binary.len()));
    let text = match value.text().or_else(|| resource_of(value)?.text_at("text")) {
        Some(text) => text.into_owned(),
        None => format!("{body}\n"),
    };
    FileContent { bytes: text.into(), notes: Vec::new(), warning }
}

fn resource_of(block: Json<'_>) -> Option<Json<'_>> {
    block.get("resource").filter(|_| block.text_at("type").is_some_and(|kind| kind == "resource"))
}

fn decode(block: Json) -> Option<Vec<u8>> {
    let decode = |encoded: &str| BASE64.decode(encoded.replace(['\r', '\n'], "")).ok();
    match block.text() {
        Some(uri) => decode(uri.strip_prefix("data:")?.split_once(";base64,")?.1),
        None => decode(&resource_of(block)?.text_at("blob")?),
    }
}
