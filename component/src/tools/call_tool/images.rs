//! Takes images out of a body before it is shrunk, for a host that can show them as images.

use serde::Serialize;

use crate::json::{Compact, Json};

const MAX_IMAGES: usize = 16;
const OPENING: &str = "\"data:image/";

#[derive(Serialize)]
pub struct Image {
    mime_type: String,
    data: String,
}

/// Replaces each string that is an image's `data:` URI with `[image N]`.
pub fn lift(body: Compact) -> (Compact, Vec<Image>) {
    let text = body.json().as_str();
    let (mut images, mut rest, mut done) = (Vec::new(), String::new(), 0);
    // An unescaped quote before a letter can only open a string.
    let starts = memchr::memmem::find_iter(text.as_bytes(), OPENING).filter(|at| !text[..*at].ends_with('\\'));
    for (at, uri) in starts.filter_map(|at| Some((at, Json::first_in(&text.as_bytes()[at..])?))) {
        if let Some(image) = image(uri).filter(|_| images.len() < MAX_IMAGES) {
            images.push(image);
            rest += &format!("{}\"[image {}]\"", &text[done..at], images.len());
            done = at + uri.as_str().len();
        }
    }
    if images.is_empty() {
        return (body, images);
    }
    rest += &text[done..];
    match Json::parse(&rest).ok().and_then(Json::compact) {
        Some(rest) => (rest.into_owned(), images),
        None => (body, Vec::new()),
    }
}

fn image(uri: Json) -> Option<Image> {
    let uri = uri.text()?;
    let (mime_type, data) = uri.strip_prefix("data:")?.split_once(";base64,")?;
    let base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let plain_type = mime_type.len() <= 64 && mime_type.bytes().all(|byte| byte.is_ascii_graphic());
    (base64 && plain_type && !data.is_empty()).then(|| Image { mime_type: mime_type.into(), data: data.into() })
}
