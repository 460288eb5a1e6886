//! Indents JSON as text. Parsing it would round its large numbers.

/// Deeper levels move no further in, or the result could grow with the square of the input.
const MAX_DEPTH: usize = 32;

/// `compact` is valid JSON with no white space.
pub fn indent(compact: &str) -> String {
    let mut indented = String::new();
    let mut depth = 0_usize;
    let mut in_string = false;
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(MAX_DEPTH)));
    let mut chars = compact.chars().peekable();
    while let Some(c) = chars.next() {
        if matches!(c, '}' | ']') && !in_string {
            depth = depth.saturating_sub(1);
            indented += &new_line(depth);
        }
        indented.push(c);
        match c {
            '\\' => indented.extend(chars.next()),
            '"' => in_string = !in_string,
            _ if in_string => {}
            '{' | '[' => match chars.next_if(|next| matches!(next, '}' | ']')) {
                Some(closing) => indented.push(closing),
                None => {
                    depth += 1;
                    indented += &new_line(depth);
                }
            },
            ',' => indented += &new_line(depth),
            ':' => indented.push(' '),
            _ => {}
        }
    }
    indented
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_indents_as_serde_does_and_keeps_digits() {
        let value = json!({ "a\"{": [1, {}, [], { "b": "],:\\" }], "c": null });
        assert_eq!(indent(&value.to_string()), format!("{value:#}"));
        assert_eq!(indent("[1.10,12345678901234567890123]"), "[\n  1.10,\n  12345678901234567890123\n]");
    }

    #[test]
    fn deep_nesting_does_not_explode() {
        let deep = "[".repeat(10_000) + &"]".repeat(10_000);
        assert!(indent(&deep).len() < 70 * deep.len());
    }
}
