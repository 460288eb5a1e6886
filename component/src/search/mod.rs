//! Finds tools from a few words.

mod index;
mod keywords;
mod meaning;
mod packed;
mod query;
mod rank;
mod table;
mod tokens;

pub use self::{
    index::{Document, Index, Indexer},
    rank::{Ranking, rank},
    tokens::is_stop_word,
};
