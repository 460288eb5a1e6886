//! The names of stored secrets, and the masking of values.

/// A shorter key or token, such as `test`, would be found in an ordinary result.
pub const MIN_HIDDEN_BYTES: usize = 8;
/// A shorter secret would be found all over a log.
pub const MIN_MASKED_BYTES: usize = 4;
pub const MAX_NAME_CHARS: usize = 128;

/// Whether `name` can stand in `${secret:NAME}`.
pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// Masks a secret wherever a string of `json` has it. `None` if none does.
pub fn hide_in_json(json: &str, secret: &str) -> Option<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let secret = &quoted[1..quoted.len() - 1];
    if secret.len() < MIN_HIDDEN_BYTES || !json.contains(secret) {
        return None;
    }
    let mut hidden = String::new();
    let mut rest = json;
    let mut in_string = false;
    while let Some(first) = rest.chars().next() {
        if in_string && let Some(after) = rest.strip_prefix(secret) {
            hidden.push_str("***");
            rest = after;
            continue;
        }
        let taken = match first {
            '\\' if rest.starts_with("\\u") => 6,
            '\\' => 2,
            _ => first.len_utf8(),
        };
        let (shown, after) = rest.split_at(rest.ceil_char_boundary(taken));
        in_string ^= first == '"';
        hidden.push_str(shown);
        rest = after;
    }
    Some(hidden)
}
