//! People's names, and the names under which their data is stored.

pub const OWNER: &str = "owner";
pub const NAME_RULE: &str = "a person's name has up to 128 letters, digits, spaces and _-.@+'#|:=, and is not owner";
/// No name has this. A later holder of a name has it in their store name, before their number.
const HOLDER_MARK: char = '~';

/// A name becomes part of a folder's name and of a command line.
pub fn is_valid_name(name: &str) -> bool {
    let is_plain = name.len() <= 128 && name.chars().all(|c| c.is_alphanumeric() || " _-.@+'#|:=".contains(c));
    is_plain && name.starts_with(char::is_alphanumeric) && !name.ends_with(' ') && !name.eq_ignore_ascii_case(OWNER)
}

/// The store name of whoever holds a name next, so that they get nothing of this holder's.
pub fn next_store_name(store_name: &str) -> String {
    let (name, number) = store_name.split_once(HOLDER_MARK).unwrap_or((store_name, "1"));
    format!("{name}{HOLDER_MARK}{}", number.parse::<u64>().unwrap_or_default().saturating_add(1))
}

pub fn name_in(store_name: &str) -> &str {
    store_name.split(HOLDER_MARK).next().unwrap_or_default()
}
