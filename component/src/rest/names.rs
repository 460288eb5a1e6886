//! Names the tools. A name depends on no order in the document.

use std::collections::BTreeMap;

/// MCP allows 128, and a suffix takes nine.
const MAX_STEM_CHARS: usize = 119;

/// What a name is made from.
pub struct Candidate {
    stem: String,
    /// Whether the stem is the `operationId` as it was written.
    is_exact: bool,
    /// The method and the path.
    route: String,
}

impl Candidate {
    pub fn new(id: Option<&str>, method: &str, path: &str) -> Self {
        let of_id = id.map(stem_of).filter(|stem| !stem.is_empty());
        let route = format!("{} {path}", method.to_ascii_lowercase());
        Self {
            is_exact: of_id.is_some() && of_id.as_deref() == id,
            stem: of_id.unwrap_or_else(|| stem_of(&route)),
            route,
        }
    }
}

/// Each run of characters that MCP does not allow becomes one underscore.
fn stem_of(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").trim_matches('.').chars().take(MAX_STEM_CHARS).collect()
}

/// Operations that want one name each get a suffix from their route, apart from the only one whose id is that name.
pub fn unique(candidates: &[Candidate]) -> Vec<String> {
    let mut wanted = BTreeMap::<&str, (usize, usize)>::new();
    for candidate in candidates {
        let (all, exact) = wanted.entry(&candidate.stem).or_default();
        *all += 1;
        *exact += usize::from(candidate.is_exact);
    }
    let name = |Candidate { stem, is_exact, route }: &Candidate| match wanted[stem.as_str()] {
        (all, exact) if all == 1 || (exact == 1 && *is_exact) => stem.clone(),
        _ => format!("{stem}_{:08x}", hash(route) >> 32),
    };
    candidates.iter().map(name).collect()
}

/// FNV-1a, which is the same in every release.
pub fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
