//! Shortening text, and finding what a mistyped name meant.

const MAX_SUGGESTIONS: usize = 5;

/// The first `chars` characters.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// At most `chars` characters, the last an ellipsis if any are missing.
pub fn shorten(text: &str, chars: usize) -> String {
    if head(text, chars).len() == text.len() {
        return text.to_owned();
    }
    match chars {
        0 => String::new(),
        _ => format!("{}…", head(text, chars - 1).trim_end()),
    }
}

/// Outside text as a message may hold it: short, quoted and escaped.
pub fn quote(text: &str) -> String {
    format!("{:?}", shorten(text, 80))
}

/// The `known` names most like `name`, the best first.
pub fn near<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let fold = |text: &str| head(text, 100).to_lowercase().replace(['_', '-', ' ', '.'], "");
    let name = fold(name);
    let likeness = |candidate: &str| {
        let candidate = fold(candidate);
        let edits = strsim::normalized_damerau_levenshtein(&name, &candidate);
        let long_enough = name.len().min(candidate.len()) >= 3;
        let nested = long_enough && (candidate.contains(&name) || name.contains(&candidate));
        if nested { 0.6 + 0.4 * edits } else { edits }
    };
    let scored = known.into_iter().map(|candidate| (likeness(candidate), candidate));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.iter().take(MAX_SUGGESTIONS).map(|(_, name)| shorten(name, 256)).collect()
}

/// A hint that offers the `candidates`, if there are any, before the `otherwise` advice.
pub fn did_you_mean(candidates: &[String], otherwise: &str) -> String {
    if candidates.is_empty() {
        return otherwise.to_owned();
    }
    format!("Did you mean {}? {otherwise}", candidates.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_spelling_is_the_nearest_name() {
        assert_eq!(near("dryRun", ["dry", "path", "dry_run"]), ["dry_run", "dry"]);
        assert_eq!(near("git_lgo", ["git_status", "git_log"]), ["git_log"]);
        assert!(near("weather", ["git_log"]).is_empty());
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("日本語の文", 3), "日本…");
        assert_eq!(shorten("日本語", 3), "日本語");
        assert_eq!(shorten("a", 0), "");
    }
}
