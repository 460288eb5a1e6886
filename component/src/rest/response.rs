//! From a service's reply to a tool's result.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;
use mcpo_tools_shared::encoding::decode;
use serde_json::{Map, Value, json};

use super::operation::Encoding;
use crate::json::to_string;

/// A result's `_meta` has the kept headers under this key. Its last block repeats them for a model.
pub const HEADERS_KEY: &str = "mcpo-tools/headers";
/// The headers that page a list, or name what was created.
const KEPT_HEADERS: [&str; 4] = ["link", "location", "content-range", "retry-after"];
const KEPT_WORDS: [&str; 8] = ["page", "pages", "pagination", "cursor", "continuation", "total", "next", "prev"];

pub fn failure(words: &str) -> String {
    json!({ "content": [{ "type": "text", "text": words }], "isError": true }).to_string()
}

pub fn read_response(status: u16, headers: &[(String, String)], body: &[u8]) -> String {
    let kept = kept_headers(headers);
    if status >= 300 {
        let status = StatusCode::from_u16(status).map_or(status.to_string(), |status| status.to_string());
        let notes = String::from_iter(
            kept.iter().map(|(name, value)| format!(" ({name}: {})", value.as_str().unwrap_or_default())),
        );
        let words = decode(body).map_or_else(|not_text| not_text.preview, String::from);
        return failure(format!("The service answered {status}{notes}: {words}").trim_end().trim_end_matches(':'));
    }
    let media_type = headers.iter().find(|(name, _)| name == "content-type").map(|(_, value)| value.as_str());
    let block =
        if body.is_empty() { text_block(&json!({ "status": status }).to_string()) } else { block_of(media_type, body) };
    if kept.is_empty() {
        return format!(r#"{{"content":[{block}]}}"#);
    }
    let beside = json!({ "headers": kept }).to_string();
    format!(r#"{{"content":[{block},{}],"_meta":{{"{HEADERS_KEY}":{beside}}}}}"#, text_block(&beside))
}

fn kept_headers(headers: &[(String, String)]) -> Map<String, Value> {
    let is_kept = |name: &str| KEPT_HEADERS.contains(&name) || name.split('-').any(|word| KEPT_WORDS.contains(&word));
    let mut kept = Map::new();
    for (name, value) in headers.iter().filter(|(name, _)| is_kept(name)) {
        let earlier = kept.get(name).and_then(Value::as_str).map(|earlier| format!("{earlier}, ")).unwrap_or_default();
        kept.insert(name.clone(), (earlier + value).into());
    }
    kept
}

fn text_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{}}}"#, to_string(text))
}

/// Text of no named type comes back as text too, so that a secret in it is masked.
fn block_of(media_type: Option<&str>, body: &[u8]) -> String {
    let media_type = media_type.and_then(|given| given.split(';').next()).unwrap_or("application/octet-stream").trim();
    let kind = media_type.split('/').next().unwrap_or_default();
    let says_text = Encoding::of(media_type) != Encoding::Bytes;
    let is_media = !says_text && ["image", "audio"].contains(&kind);
    let is_unnamed = media_type == "application/octet-stream" && !body.contains(&0);
    if (says_text || is_unnamed)
        && let Ok(text) = decode(body)
    {
        return text_block(&text);
    }
    let data = BASE64_STANDARD.encode(body);
    let media_type = to_string(media_type);
    match is_media {
        true => format!(r#"{{"type":"{kind}","mimeType":{media_type},"data":"{data}"}}"#),
        false => format!(
            r#"{{"type":"resource","resource":{{"uri":"reply:body","mimeType":{media_type},"blob":"{data}"}}}}"#
        ),
    }
}
