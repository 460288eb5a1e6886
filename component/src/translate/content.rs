//! What a tool's result comes to as a body. `docs/gateway.md` has the rules in a table.

use std::borrow::Cow;

use crate::{
    internal::Form,
    json::{Compact, Json, to_string},
    rest::HEADERS_KEY,
};

/// A `CallToolResult`.
pub struct Content<'a> {
    blocks: Vec<Block<'a>>,
    structured: Option<Json<'a>>,
    pub is_error: bool,
}

struct Block<'a> {
    whole: Json<'a>,
    /// The string of a text block.
    text: Option<Json<'a>>,
    /// What stands for it in the body.
    value: Cow<'a, str>,
}

impl<'a> Block<'a> {
    fn new(whole: Json<'a>, form: Form) -> Self {
        let mut kind = None;
        let mut text = None;
        let mut data = None;
        let mut media_type = None;
        for (key, value) in whole.members().filter(|(_, value)| value.is_string()) {
            match &*key {
                "type" => kind = value.text(),
                "text" => text = Some(value),
                "data" => data = value.text(),
                "mimeType" => media_type = value.text(),
                _ => {}
            }
        }
        match (kind.as_deref(), text, data, media_type) {
            (Some("text"), Some(text), ..) => Self { whole, text: Some(text), value: value_of_text(text, form) },
            (Some("image" | "audio"), _, Some(data), Some(media_type)) => {
                Self { whole, text: None, value: to_string(&format!("data:{media_type};base64,{data}")).into() }
            }
            _ => Self { whole, text: None, value: whole.as_str().into() },
        }
    }

    fn is_repeated_by(&self, other: Json) -> bool {
        self.text.is_some_and(|text| other.same_as(text)) || is_same(other, &self.value) || other.same_as(self.whole)
    }
}

fn value_of_text(string: Json<'_>, form: Form) -> Cow<'_, str> {
    let text = string.text().unwrap_or_default();
    let parses_any = !matches!(form, Form::Lossless | Form::Verbatim);
    let json =
        Json::parse(&text).ok().filter(|json| parses_any || json.is_object() || json.is_array() || prints_back(&text));
    match json.and_then(Json::compact) {
        Some(value) => value.into_string().into(),
        None => string.as_str().into(),
    }
}

/// Whether JSON text is a boolean or a number that JavaScript prints in just this way. A script gets a long integer as
/// a `BigInt`, which keeps its digits.
fn prints_back(json: &str) -> bool {
    let Ok(number) = json.parse::<f64>() else { return ["true", "false"].contains(&json) };
    if json.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
        return json != "-0";
    }
    // ECMAScript's Number::toString gives the shortest digits, with an exponent outside this range.
    let printed = match number.abs() {
        1e-6..1e21 => number.to_string(),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        _ => format!("{number:e}"),
    };
    number != 0.0 && printed == json
}

fn is_same(one: Json, other: &str) -> bool {
    Json::parse(other).is_ok_and(|other| one.same_as(other))
}

impl<'a> Content<'a> {
    pub fn new(result: Json<'a>, form: Form) -> Self {
        let mut content = Self { blocks: Vec::new(), structured: None, is_error: false };
        let mut headers = None;
        for (key, value) in result.members() {
            match &*key {
                "content" if value.is_array() => {
                    content.blocks = value.children().map(|item| Block::new(item.value, form)).collect()
                }
                "content" if value.as_str() != "null" => content.blocks = vec![Block::new(value, form)],
                "structuredContent" if value.as_str() != "null" => content.structured = Some(value),
                "isError" => content.is_error = value.as_str() == "true",
                "_meta" => headers = value.get(HEADERS_KEY),
                _ => {}
            }
        }
        // A REST service's headers go beside the body, so that the body has one shape on every page of a list.
        if let (Some(headers), [_, last]) = (headers, content.blocks.as_slice())
            && last.is_repeated_by(headers)
        {
            content.blocks.pop();
            content.structured.get_or_insert(headers);
        }
        content
    }

    pub fn body(&self) -> Cow<'_, str> {
        match self.blocks.as_slice() {
            [] => self.structured.map_or("[]", Json::as_str).into(),
            [only] => Cow::Borrowed(&only.value),
            several => format!("[{}]", several.iter().map(|block| &*block.value).collect::<Vec<_>>().join(",")).into(),
        }
    }

    /// The body in which the text of the only block is not parsed.
    pub fn verbatim_body(&self) -> Cow<'_, str> {
        let [Block { text: Some(text), .. }] = self.blocks.as_slice() else { return self.body() };
        // As a bare string, such a text would be taken for an image.
        if text.text().is_some_and(|text| text.starts_with("data:")) {
            return format!(r#"{{"type":"resource","resource":{{"text":{}}}}}"#, text.as_str()).into();
        }
        text.as_str().into()
    }

    /// The string that the body was parsed from, if that ends in a line break, as a file does.
    pub fn file_text(&self) -> Option<Json<'a>> {
        let [Block { text: Some(text), value: Cow::Owned(_), .. }] = self.blocks.as_slice() else { return None };
        // Valid JSON cannot end in a backslash, so this is an escape.
        let escaped = text.as_str().strip_suffix('"')?;
        [r"\n", r"\u000a", r"\u000A"].iter().any(|ending| escaped.ends_with(ending)).then_some(*text)
    }

    /// The structured content, unless it only repeats what the body has.
    pub fn further(&self) -> Option<Json<'a>> {
        let structured = self.structured.filter(|_| !self.blocks.is_empty())?;
        let Some(compact) = structured.compact() else { return Some(structured) };
        let mut members = compact.json().members();
        // The SDKs wrap a value that is no object, as in `{"result": 5}`.
        let wrapped = members.next().filter(|_| members.next().is_none());
        let repeats =
            wrapped.is_some_and(|(_, value)| self.is_repeated_by(value)) || is_same(compact.json(), &self.body());
        (!repeats).then_some(structured)
    }

    fn is_repeated_by(&self, value: Json) -> bool {
        let lists_the_blocks = || {
            value.is_array()
                && value.children().count() == self.blocks.len()
                && value.children().zip(&self.blocks).all(|(item, block)| block.is_repeated_by(item.value))
        };
        matches!(self.blocks.as_slice(), [only] if only.is_repeated_by(value)) || lists_the_blocks()
    }

    /// All that an error says in words.
    pub fn words(&self) -> String {
        let texts: Vec<_> = self.blocks.iter().filter_map(|block| block.text?.text()).collect();
        match self.structured {
            _ if !texts.is_empty() => texts.join("\n"),
            Some(structured) => structured.as_str().into(),
            None => "Unknown tool execution error".into(),
        }
    }

    /// What an error holds besides its words.
    pub fn data(&self) -> Option<Compact<'static>> {
        let others = self.blocks.iter().filter(|block| block.text.is_none()).map(|block| &*block.value);
        let others: Vec<_> = others.chain(self.further().map(Json::as_str)).collect();
        Compact::from_string(match others.as_slice() {
            [] => return None,
            [only] => (*only).into(),
            several => format!("[{}]", several.join(",")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_prints_back_only_in_javascripts_own_spelling() {
        for same in ["0", "-7", "1.5", "0.000001", "1.5e-7", "1e+21", "123456789012345678901234567890", "true"] {
            assert!(prints_back(same), "{same}");
        }
        for other in ["1.10", "1.0", "-0", "0.0", "0e0", "1e3", "1e21", "1e999", "0.0000001", "7\n", " true", "null"] {
            assert!(!prints_back(other), "{other:?}");
        }
    }
}
