//! The file that an entry's `envFile` names. Nothing in it is expanded, so a `$` in a password stays.

use mcpo_tools_shared::{Result, encoding::decode};

use super::strings::invalid;
use crate::limits;

/// The names and values, in order. Errors never quote the file.
pub fn parse(bytes: &[u8]) -> Result<Vec<(String, String)>> {
    if bytes.len() > limits::ENV_FILE_BYTES {
        return Err(limits::too_many_bytes("its envFile", limits::ENV_FILE_BYTES));
    }
    let text = decode(bytes).map_err(|not_text| invalid(format!("its envFile is {not_text}")))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
            let (variable, after) =
                assignment(rest).map_err(|fault| invalid(format!("line {} of its envFile {fault}", line())))?;
            variables.push(variable);
            rest = after;
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
    }
    Ok(variables)
}

/// The variable that `text` starts with, and what follows its value.
fn assignment(text: &str) -> Result<((String, String), &str), &'static str> {
    let text = text.strip_prefix("export ").unwrap_or(text);
    let line = text.lines().next().unwrap_or_default();
    let (name, bare) = line.split_once('=').ok_or("is not NAME=VALUE")?;
    let name = name.trim();
    if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == '\0') {
        return Err("is not NAME=VALUE");
    }
    let value = &text[line.len() - bare.trim_start().len()..];
    let (value, after) = match bare.trim_start().chars().next() {
        Some(quote @ ('"' | '\'')) => quoted(&value[1..], quote).ok_or("has an unclosed quote")?,
        _ => {
            let comment = bare.find(" #").or_else(|| bare.find("\t#"));
            (bare[..comment.unwrap_or(bare.len())].trim().into(), &text[line.len()..])
        }
    };
    let beside = after.lines().next().unwrap_or_default().trim();
    if beside.is_empty() || beside.starts_with('#') {
        Ok(((name.into(), value), after))
    } else {
        Err("has text after its closing quote")
    }
}

/// The value up to the closing `quote`, and the text after that quote. Only double quotes have escapes.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            c if c == quote => return Some((value, chars.as_str())),
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                c @ ('"' | '\\' | '$') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    #[test]
    fn it_reads_the_file_as_users_write_and_save_it() {
        let text =
            "# keys\n\nexport A = pa$word#1 # mine\nB='a \\n\"b'\nC=\"one\\ntwo\nthree\" # long\nD=\nE=C:\\new=1";
        let expected = [("A", "pa$word#1"), ("B", "a \\n\"b"), ("C", "one\ntwo\nthree"), ("D", ""), ("E", "C:\\new=1")];
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let classic_mac = text.replace('\n', "\r");
        for bytes in [text.as_bytes(), windows.as_bytes(), &wide, classic_mac.as_bytes()] {
            assert_eq!(parse(bytes).unwrap(), expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
    }

    #[test]
    fn a_bad_line_is_named_and_not_quoted() {
        for (text, fault) in [("A=1\nhunter2", "is not NAME=VALUE"), ("\nA='hunter2", "has an unclosed quote")] {
            assert_eq!(parse(text.as_bytes()).unwrap_err().message, format!("line 2 of its envFile {fault}"));
        }
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_text_gives_names_or_an_error(text in "(export |[a=#'\"\\\\ é\r\n]){0,20}") {
            prop_assert!(parse(text.as_bytes()).unwrap_or_default().iter().all(|(name, _)| !name.is_empty()));
        }
    }
}
