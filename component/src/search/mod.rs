//! Finds tools from a few words.

mod document;
mod keywords;
mod meaning;
mod query;
mod rank;
mod table;
mod tokens;

pub use self::{
    document::Document,
    rank::{Ranking, rank},
    tokens::is_stop_word,
};
