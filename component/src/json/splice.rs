//! Replaces some values of a JSON text, and copies the rest as it stands.

use super::value::Json;

pub struct Splice<'a> {
    whole: Json<'a>,
    written: String,
    /// The bytes of `whole` that are dealt with.
    done: usize,
}

impl<'a> Splice<'a> {
    pub fn new(whole: Json<'a>) -> Self {
        Self { whole, written: String::new(), done: 0 }
    }

    /// `part` lies within the whole, after any part that was replaced before.
    pub fn replace(&mut self, part: Json<'a>, replacement: &str) {
        let span = self.whole.span_of(part);
        self.written.push_str(&self.whole.as_str()[self.done..span.start]);
        self.written.push_str(replacement);
        self.done = span.end;
    }

    /// `None` if nothing was replaced.
    pub fn finish(mut self) -> Option<String> {
        if self.done == 0 {
            return None;
        }
        self.written.push_str(&self.whole.as_str()[self.done..]);
        Some(self.written)
    }
}
