//! The way to a value within the arguments. It is spelt out only for a finding.

use serde_json::Value;

use crate::text::shorten;

const MAX_NAME_CHARS: usize = 80;

pub enum Path<'p> {
    Root,
    Item(&'p Path<'p>, usize),
    Member(&'p Path<'p>, &'p str),
}

impl Path<'_> {
    /// As in `edits[0].old_text`.
    pub fn spell(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Item(list, index) => format!("{}[{index}]", list.spell()),
            Self::Member(Self::Root, name) => shorten(name, MAX_NAME_CHARS),
            Self::Member(object, name) => format!("{}.{}", object.spell(), shorten(name, MAX_NAME_CHARS)),
        }
    }

    /// As in pydantic's `loc`: `["body", "edits", 0, "old_text"]`.
    pub fn steps(&self) -> Vec<Value> {
        let (before, step) = match self {
            Self::Root => return vec!["body".into()],
            Self::Item(list, index) => (list, (*index).into()),
            Self::Member(object, name) => (object, shorten(name, MAX_NAME_CHARS).into()),
        };
        let mut steps = before.steps();
        steps.push(step);
        steps
    }
}
