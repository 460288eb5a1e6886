//! The names of stored secrets.

pub const MAX_NAME_CHARS: usize = 128;

/// Whether `name` can stand in `${secret:NAME}`.
pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}
