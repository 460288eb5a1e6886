//! Looks at text before the engine parses it.

/// 2^53 has this many digits, so every shorter integer is exact as a JavaScript number.
const UNSAFE_DIGITS: usize = 16;

/// The code inside a Markdown fence, on the same lines. Other text is returned as it is.
pub fn unfenced(source: &str) -> String {
    let inside = source.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let Some(inside) = inside.map(|inside| inside.trim_matches('`')) else { return source.into() };
    let leading_space = &source[..source.len() - source.trim_start().len()];
    let code = match inside.find('\n') {
        Some(end) if inside[..end].trim().chars().all(char::is_alphanumeric) => &inside[end..],
        _ => inside,
    };
    format!("{leading_space}{code}")
}

/// Whether JSON may have an integer that needs a `BigInt`. Parsing is several times quicker if not.
pub fn has_long_number(json: &str) -> bool {
    json.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= UNSAFE_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_goes_and_the_lines_stay() {
        assert_eq!(unfenced("\n```js\r\nreturn `a`\r\n```\n"), "\n\nreturn `a`\r\n");
        assert_eq!(unfenced("```return 1```"), "return 1");
        assert_eq!(unfenced("return '```'"), "return '```'");
    }

    #[test]
    fn only_a_long_run_of_digits_needs_the_slow_parse() {
        assert!(has_long_number("[-9007199254740993]"));
        assert!(!has_long_number("[900719925474099,1]"));
    }
}
