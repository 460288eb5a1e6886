//! Rewrites JSON that has comments and trailing commas as strict JSON. The rewriter goes token by
//! token and builds no tree, so that it takes no more memory than its output.

use jsonc_parser::{Scanner, ScannerOptions, errors::ParseErrorKind as Kind, tokens::Token};
use mcpo_tools_shared::{Code, Error, Result};

use crate::{
    json::{self, Compact},
    limits::{self, NESTING},
};

/// Other liberties would be guesses: a missing comma may be a missing quote.
const OPTIONS: ScannerOptions = ScannerOptions {
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A text, with the name and the code that its errors use. An error never quotes the text, which holds secrets.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    pub what: &'a str,
    pub invalid: Code,
}

pub struct Strict {
    /// `None` for a text of only white space and comments. Equal strings are spelt alike in it.
    pub json: Option<Compact<'static>>,
    pub had_comments: bool,
}

impl Source<'_> {
    /// `on_key` gets the byte offset of each key, in order.
    pub fn to_strict(self, on_key: &mut dyn FnMut(usize)) -> Result<Strict> {
        let scanner = Scanner::new(self.text, &OPTIONS);
        let written = String::with_capacity(self.text.len());
        let mut rewriter = Rewriter { source: self, scanner, written, had_comments: false, on_key };
        let Some(first) = rewriter.next()? else {
            return Ok(Strict { json: None, had_comments: rewriter.had_comments });
        };
        rewriter.value(first, 0)?;
        if rewriter.next()?.is_some() {
            return Err(rewriter.fault(Kind::MultipleRootJsonValues));
        }
        match Compact::from_string(rewriter.written) {
            Some(json) => Ok(Strict { json: Some(json), had_comments: rewriter.had_comments }),
            None => Err(self.syntax_error(&Kind::UnexpectedToken, 0)),
        }
    }

    /// An error at a byte offset. `problem` follows the text's name, as in "is empty".
    pub fn error_at(self, problem: &str, at: usize) -> Error {
        let before = self.text.get(..at).unwrap_or(self.text);
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        let message = format!("{} {problem} at line {line}, column {column}", self.what);
        self.invalid.because(message).with("line", line).with("column", column)
    }

    fn syntax_error(self, kind: &Kind, at: usize) -> Error {
        // Curly quotes and invisible characters look right in an editor.
        let odd = match self.text.get(at..).and_then(|rest| rest.chars().next()) {
            Some(c) if !c.is_ascii() || c == '\0' => format!(" (U+{:04X})", u32::from(c)),
            _ => String::new(),
        };
        self.error_at(&format!("is not valid JSON: {kind}{odd}"), at)
    }
}

/// Drops the code fence that comes along when text is copied from a README.
pub fn unfenced(text: &str) -> &str {
    match text.trim().strip_prefix("```").and_then(|text| text.strip_suffix("```")) {
        Some(fenced) => fenced.trim_start_matches(|c: char| c.is_ascii_alphanumeric()),
        None => text,
    }
}

struct Rewriter<'a, 'k> {
    source: Source<'a>,
    scanner: Scanner<'a>,
    written: String,
    had_comments: bool,
    on_key: &'k mut dyn FnMut(usize),
}

impl<'a> Rewriter<'a, '_> {
    /// The next token that is no comment.
    fn next(&mut self) -> Result<Option<Token<'a>>> {
        loop {
            match self.scanner.scan() {
                Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => self.had_comments = true,
                Ok(token) => return Ok(token),
                Err(error) => return Err(self.source.syntax_error(error.kind(), error.range().start)),
            }
        }
    }

    /// An error at the current token.
    fn fault(&self, kind: Kind) -> Error {
        self.source.syntax_error(&kind, self.scanner.token_start())
    }

    fn token_text(&self) -> &'a str {
        &self.source.text[self.scanner.token_start()..self.scanner.token_end()]
    }

    fn value(&mut self, first: Token<'a>, depth: usize) -> Result<()> {
        match first {
            Token::OpenBrace | Token::OpenBracket if depth == NESTING => {
                return Err(limits::too_deep(self.source.what));
            }
            Token::OpenBrace => self.object(depth + 1)?,
            Token::OpenBracket => self.array(depth + 1)?,
            Token::String(content) => self.string(&content),
            Token::Boolean(_) | Token::Number(_) | Token::Null => self.written.push_str(self.token_text()),
            Token::CloseBracket => return Err(self.fault(Kind::UnexpectedCloseBracket)),
            Token::CloseBrace => return Err(self.fault(Kind::UnexpectedCloseBrace)),
            Token::Comma => return Err(self.fault(Kind::UnexpectedComma)),
            Token::Colon => return Err(self.fault(Kind::UnexpectedColon)),
            _ => return Err(self.fault(Kind::UnexpectedWord)),
        }
        Ok(())
    }

    fn string(&mut self, content: &str) {
        let quoted = self.token_text();
        if quoted.bytes().any(|byte| byte == b'\\' || byte < b' ') {
            self.written.push_str(&json::to_string(content));
        } else {
            self.written.push_str(quoted);
        }
    }

    fn object(&mut self, depth: usize) -> Result<()> {
        let start = self.scanner.token_start();
        self.written.push('{');
        let mut token = self.next()?;
        loop {
            match token {
                Some(Token::CloseBrace) => break,
                Some(Token::String(key)) => self.member(&key, depth)?,
                Some(other) if could_be_key(&other) => return Err(self.fault(Kind::ExpectedStringObjectProperty)),
                Some(_) => return Err(self.fault(Kind::UnexpectedTokenInObject)),
                None => return Err(self.source.syntax_error(&Kind::UnterminatedObject, start)),
            }
            token = self.after_comma(could_be_key)?;
        }
        self.close('}');
        Ok(())
    }

    fn member(&mut self, key: &str, depth: usize) -> Result<()> {
        (self.on_key)(self.scanner.token_start());
        self.string(key);
        if self.next()? != Some(Token::Colon) {
            return Err(self.fault(Kind::ExpectedColonAfterObjectKey));
        }
        self.written.push(':');
        match self.next()? {
            Some(first) => self.value(first, depth),
            None => Err(self.fault(Kind::ExpectedObjectValue)),
        }
    }

    fn array(&mut self, depth: usize) -> Result<()> {
        let start = self.scanner.token_start();
        self.written.push('[');
        let mut token = self.next()?;
        loop {
            match token {
                Some(Token::CloseBracket) => break,
                Some(first) => self.value(first, depth)?,
                None => return Err(self.source.syntax_error(&Kind::UnterminatedArray, start)),
            }
            token = self.after_comma(starts_value)?;
        }
        self.close(']');
        Ok(())
    }

    /// Steps past the comma after a value. `starts_another` recognises the tokens that need a comma before them.
    fn after_comma(&mut self, starts_another: fn(&Token) -> bool) -> Result<Option<Token<'a>>> {
        let end = self.scanner.token_end();
        self.written.push(',');
        match self.next()? {
            Some(Token::Comma) => self.next(),
            Some(token) if starts_another(&token) => Err(self.source.syntax_error(&Kind::ExpectedComma, end)),
            token => Ok(token),
        }
    }

    fn close(&mut self, bracket: char) {
        if self.written.ends_with(',') {
            self.written.pop();
        }
        self.written.push(bracket);
    }
}

fn is_scalar(token: &Token) -> bool {
    matches!(token, Token::String(_) | Token::Number(_) | Token::Boolean(_) | Token::Null)
}

fn could_be_key(token: &Token) -> bool {
    is_scalar(token) || matches!(token, Token::Word(_))
}

fn starts_value(token: &Token) -> bool {
    is_scalar(token) || matches!(token, Token::OpenBrace | Token::OpenBracket)
}

#[cfg(test)]
mod tests {
    use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::testing;

    const SAME_LIBERTIES: ParseOptions = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };

    /// Valid JSON, with a piece of anything put in or in place of a character.
    fn damaged() -> impl Strategy<Value = String> {
        let piece = "([\\[\\]{},:\"\t\u{a0}]|/\\*c\\*/|//c\n|-?[01]|word|null|\\\\ud800|\\\\u0061){0,2}";
        (testing::json(), any::<prop::sample::Index>(), piece, 0..2_usize).prop_map(|(value, at, piece, lost)| {
            let text = value.to_string();
            let at = at.index(text.chars().count());
            text.chars().take(at).chain(piece.chars()).chain(text.chars().skip(at + lost)).collect()
        })
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn values_and_errors_agree_with_a_parser_that_builds_a_tree(text in damaged()) {
            let source = Source { text: &text, what: "it", invalid: Code::InvalidJson };
            let ours = source.to_strict(&mut |_| {}).map(|strict| strict.json.map(|json| json.to_value().unwrap()));
            let theirs = match parse_to_ast(&text, &CollectOptions::default(), &SAME_LIBERTIES) {
                Ok(parsed) => Ok(parsed.value.map(Value::from)),
                Err(error) => Err(source.syntax_error(error.kind(), error.range().start).message),
            };
            prop_assert_eq!(ours.map_err(|error| error.message), theirs);
        }
    }
}
