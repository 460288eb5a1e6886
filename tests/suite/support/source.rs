//! Enough of a reader of Rust to tell which files of a crate use which, leaving out comments and tests.

use std::{fs, path::Path};

use super::ROOT;

pub struct Source {
    /// From the repository's root.
    pub file: String,
    /// Empty for `lib.rs`.
    pub module: Vec<String>,
    pub text: String,
    pub tokens: Vec<String>,
    /// Each path in the code, with `use` groups spelt out and `self` and `super` made to start at `crate`.
    pub paths: Vec<Vec<String>>,
}

/// The files at or below `path`, both given from the repository's root.
pub fn files(path: &str) -> Vec<String> {
    let Ok(entries) = fs::read_dir(Path::new(ROOT).join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files(&format!("{path}/{}", entry.unwrap().file_name().display()))).collect()
}

pub fn crate_sources(folder: &str) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut test_modules = Vec::new();
    for file in files(folder) {
        let Some(name) = file[folder.len() + 1..].strip_suffix(".rs").filter(|name| *name != "main") else { continue };
        let module: Vec<_> =
            name.split('/').filter(|part| name != "lib" && *part != "mod").map(str::to_owned).collect();
        let text = fs::read_to_string(Path::new(ROOT).join(&file)).unwrap();
        let (tokens, for_tests) = without_tests(&tokenize(&text));
        test_modules.extend(for_tests.into_iter().map(|name| [module.as_slice(), &[name]].concat()));
        sources.push(Source { paths: paths(&tokens, &module), file, module, text, tokens });
    }
    sources.retain(|source| {
        !source.file.ends_with("/tests.rs") && !test_modules.iter().any(|tests| source.module.starts_with(tests))
    });
    sources
}

impl Source {
    /// The other files that its paths lead to. A name that `lib.rs` re-exports leads to its own file.
    pub fn uses<'a>(&self, sources: &'a [Source]) -> Vec<&'a Source> {
        let holder = |path: &[String]| {
            let around = sources.iter().filter(|source| path.starts_with(&source.module));
            around.max_by_key(|source| source.module.len()).unwrap()
        };
        let mut used = Vec::new();
        // `common` is outside both crates, and below all of their layers.
        for path in self.paths.iter().filter(|path| path[0] == "crate" && path.len() > 1 && path[1] != "common") {
            let mut found = holder(&path[1..]);
            if found.module.is_empty()
                && let Some(export) = found.paths.iter().find(|export| export.last() == Some(&path[1]))
            {
                found = holder(&export[usize::from(export[0] == "crate")..]);
            }
            used.extend((found.file != self.file).then_some(found));
        }
        used
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Words, literals, `::` and single marks.
fn tokenize(mut text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let through = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
        let raw = text.strip_prefix('r').or(text.strip_prefix("br"));
        let raw = raw.filter(|rest| rest.trim_start_matches('#').starts_with('"'));
        let length = match first {
            '/' if text.starts_with("//") => through(2, "\n"),
            '/' if text.starts_with("/*") => through(2, "*/"),
            ':' if text.starts_with("::") => 2,
            '"' => string_length(text),
            '\'' if text.starts_with("'\\") => through(3, "'"),
            '\'' if text.chars().nth(2) == Some('\'') => through(1, "'"),
            _ if let Some(rest) = raw => through(through(0, "\""), &format!("\"{}", &rest[..rest.find('"').unwrap()])),
            _ if is_word(first) => text.find(|character| !is_word(character)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        if !first.is_whitespace() && !token.starts_with("//") && !token.starts_with("/*") {
            tokens.push(token.to_owned());
        }
        text = rest;
    }
    tokens
}

fn string_length(text: &str) -> usize {
    let mut end = 1;
    loop {
        match text.as_bytes()[end] {
            b'"' => return end + 1,
            b'\\' => end += 2,
            _ => end += 1,
        }
    }
}

/// How many tokens there are up to the `;` or the `}` that ends the item.
fn item_length(tokens: &[String]) -> usize {
    let mut depth = 0;
    let ends = |token: &String| {
        depth += i32::from(token == "{") - i32::from(token == "}");
        depth == 0 && (token == "}" || token == ";")
    };
    tokens.iter().position(ends).unwrap() + 1
}

/// Drops the `#[cfg(test)]` modules, and returns their names too.
fn without_tests(mut rest: &[String]) -> (Vec<String>, Vec<String>) {
    let marker = tokenize("#[cfg(test)]");
    let mut kept = Vec::new();
    let mut names = Vec::new();
    while let [first, after @ ..] = rest {
        let marked = rest.strip_prefix(marker.as_slice()).unwrap_or_default();
        let mut head = marked.iter().take_while(|token| *token != "{" && *token != ";");
        if head.any(|token| token == "mod") {
            names.extend(head.next().cloned());
            rest = &rest[item_length(rest)..];
        } else {
            kept.push(first.clone());
            rest = after;
        }
    }
    (kept, names)
}

fn paths(mut rest: &[String], module: &[String]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    while !rest.is_empty() {
        match rest {
            [keyword, name, open, ..] if keyword == "mod" && open == "{" => {
                let end = item_length(rest);
                found.extend(paths(&rest[3..end], &[module, std::slice::from_ref(name)].concat()));
                rest = &rest[end..];
            }
            // A visibility, such as `pub(super)`, imports nothing.
            [keyword, open, ..] if keyword == "pub" && open == "(" => {
                rest = &rest[rest.iter().position(|token| token == ")").unwrap()..];
            }
            _ => {
                let spelt = read_path(&mut rest, Vec::new()).into_iter().filter(|path| !path.is_empty());
                found.extend(spelt.map(|path| from_crate(path, module)));
            }
        }
    }
    found
}

/// Takes one path or one other token from the front. A `use` group gives several paths.
fn read_path(rest: &mut &[String], mut path: Vec<String>) -> Vec<Vec<String>> {
    let Some(token) = rest.split_off_first() else { return vec![path] };
    if token == "{" && !path.is_empty() {
        let mut group = Vec::new();
        while rest[0] != "}" {
            group.extend(read_path(rest, path.clone()));
            let renaming = rest.iter().position(|token| token == "," || token == "}").unwrap();
            *rest = &rest[renaming + usize::from(rest[renaming] == ",")..];
        }
        *rest = &rest[1..];
        return group;
    }
    if token.chars().all(is_word) {
        path.push(token.clone());
        if rest.first().is_some_and(|next| next == "::") {
            *rest = &rest[1..];
            return read_path(rest, path);
        }
    }
    vec![path]
}

fn from_crate(path: Vec<String>, module: &[String]) -> Vec<String> {
    let supers = path.iter().take_while(|part| *part == "super").count();
    let relative = supers + usize::from(path[0] == "self");
    if relative == 0 {
        return path;
    }
    [&["crate".to_owned()], &module[..module.len().saturating_sub(supers)], &path[relative..]].concat()
}

#[test]
fn the_reader_follows_groups_and_skips_comments_strings_and_tests() {
    let text = r##"use super::{a::{self, B as C}, d::*}; // crate::no
        pub(super) fn f<'a>() { g('"', r#"crate::no""#, "\"crate::no"); crate::e::h() }
        #[cfg(test)] mod tests { use crate::no; }"##;
    let found = paths(&without_tests(&tokenize(text)).0, &["x".into(), "y".into()]);
    let own: Vec<_> = found.iter().filter(|path| path[0] == "crate").map(|path| path[1..].join("::")).collect();
    assert_eq!(own, ["x::a::self", "x::a::B", "x::d", "e::h"]);
}
