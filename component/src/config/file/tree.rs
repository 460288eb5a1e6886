//! Builds the tree of a text that is to be edited or stored, and notices what that would lose.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::lenient::{Source, Strict};
use crate::{config::strings::Object, json::Json, text::quote};

pub struct Tree {
    pub strict: Strict,
    /// `None` for a text of only white space and comments.
    pub value: Option<Value>,
    /// Describes the first key that an object has twice with different values.
    pub ambiguity: Option<String>,
}

pub fn parse(source: Source) -> Result<Tree> {
    let mut key_offsets = Vec::new();
    let strict = source.to_strict(&mut |at| key_offsets.push(at))?;
    let mut builder = Builder { source, key_offsets: key_offsets.into_iter(), ambiguity: None };
    let value = strict.json.as_ref().map(|json| builder.value(json.json()));
    Ok(Tree { strict, value, ambiguity: builder.ambiguity })
}

struct Builder<'a> {
    source: Source<'a>,
    /// Where the keys that are still to come stand in the source.
    key_offsets: std::vec::IntoIter<usize>,
    ambiguity: Option<String>,
}

impl Builder<'_> {
    fn value(&mut self, json: Json) -> Value {
        if json.is_object() {
            self.object(json).into()
        } else if json.is_array() {
            json.children().map(|item| self.value(item.value)).collect()
        } else {
            json.to_value().unwrap_or_default()
        }
    }

    fn object(&mut self, json: Json) -> Object {
        let mut members = Object::new();
        for (key, value) in json.members() {
            let at = self.key_offsets.next().unwrap_or_default();
            let value = self.value(value);
            if self.ambiguity.is_none() && members.get(&*key).is_some_and(|earlier| *earlier != value) {
                self.ambiguity = Some(self.source.error_at(&format!("has the key {} twice", quote(&key)), at).message);
            }
            members.insert(key.into_owned(), value);
        }
        members
    }
}
