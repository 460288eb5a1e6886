//! What a search reads of a tool.

/// A tool as it is searched.
pub struct Document<'a> {
    pub server: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    /// The names of its arguments.
    pub arguments: String,
}

impl Document<'_> {
    /// Its name, server, description and arguments.
    pub fn fields(&self) -> [&str; 4] {
        [self.name, self.server, self.description, &self.arguments]
    }

    /// 2 if the query is its name, 1 if it is but for letter case, else 0.
    pub fn exactness(&self, query: &str) -> u8 {
        let qualified = query.strip_prefix(self.server).and_then(|rest| rest.strip_prefix(['/', '.', ' ']));
        if query == self.name || qualified == Some(self.name) {
            2
        } else {
            query.eq_ignore_ascii_case(self.name).into()
        }
    }
}
