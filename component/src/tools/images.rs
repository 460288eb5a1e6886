//! Takes images out of a body before it is shrunk, for a host that can show them as images.

use crate::{
    internal::Image,
    json::{Compact, Json, Splice},
};

const MAX_IMAGES: usize = 16;
const OPENING: &str = "\"data:image/";

/// The body with `[image N]` for each string that is an image's `data:` URI, and those images. `None`
/// if it has none.
pub fn lift(body: Json) -> Option<(Compact<'static>, Vec<Image>)> {
    let text = body.as_str();
    let mut images = Vec::new();
    let mut splice = Splice::new(body);
    for at in memchr::memmem::find_iter(text.as_bytes(), OPENING) {
        // An unescaped quote before a letter can only open a string.
        if text[..at].ends_with('\\') {
            continue;
        }
        let Some(uri) = Json::first_in(&text.as_bytes()[at..]) else { continue };
        let Some(image) = image(uri) else { continue };
        images.push(image);
        splice.replace(uri, &format!("\"[image {}]\"", images.len()));
        if images.len() == MAX_IMAGES {
            break;
        }
    }
    Some((Compact::from_string(splice.finish()?)?, images))
}

fn image(uri: Json) -> Option<Image> {
    let uri = uri.text()?;
    let (mime_type, data) = uri.strip_prefix("data:")?.split_once(";base64,")?;
    let base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let plain_type = mime_type.len() <= 64 && mime_type.bytes().all(|byte| byte.is_ascii_graphic());
    (base64 && plain_type && !data.is_empty()).then(|| Image { mime_type: mime_type.into(), data: data.into() })
}
