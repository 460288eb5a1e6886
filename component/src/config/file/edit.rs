//! The config for those who change it: a tree that is written back whole.

use serde_json::Value;

use super::{
    decode::{self, Decoded, SERVERS},
    tree,
};
use crate::{
    context::Context,
    error::{Code, Error, Result},
    json::Json,
    limits,
};

#[derive(Default)]
pub struct Document {
    /// An object, or null for a file with nothing in it.
    root: Value,
    /// Whether mcpo can parse the file as it stands.
    pub is_strict: bool,
    had_comments: bool,
    /// A repeated key. mcpo takes the last, but writing would lose the other.
    ambiguity: Option<String>,
}

impl Document {
    /// `None` if there is no such file. One that does not parse, or that writing would damage, is
    /// refused with the code `invalid`.
    pub fn load(context: &Context, path: &str, invalid: Code) -> Result<Option<Self>> {
        let Some(file) = decode::read(context, path)? else { return Ok(None) };
        let document = Self::parse(&file.bytes, invalid).map_err(|error| error.with("path", path))?;
        match document.ambiguity {
            Some(ambiguity) => Err(invalid.because(ambiguity).hint("Merge the two by hand.")),
            None => Ok(Some(document)),
        }
    }

    fn parse(bytes: &[u8], invalid: Code) -> Result<Self> {
        let decoded = Decoded::new(bytes, invalid)?;
        let tree = tree::parse(decoded.source())?;
        decoded.servers_in(&tree.strict)?;
        Ok(Self {
            root: tree.value.unwrap_or_default(),
            is_strict: decode::is_strict(bytes),
            had_comments: tree.strict.had_comments,
            ambiguity: tree.ambiguity,
        })
    }

    pub fn has_servers_key(&self) -> bool {
        self.root[SERVERS].is_object()
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.root[SERVERS].as_object().into_iter().flatten()
    }

    pub fn server(&self, name: &str) -> Option<&Value> {
        self.root[SERVERS].get(name)
    }

    pub fn insert(&mut self, name: &str, entry: Value) {
        self.root[SERVERS][name] = entry;
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(Value::Object(servers)) = self.root.get_mut(SERVERS) {
            servers.shift_remove(name);
        }
    }

    /// Writes strict JSON, and returns a warning if that lost something.
    pub fn save(&self, context: &Context, path: &str) -> Result<Option<String>> {
        let text = format!("{:#}\n", self.root);
        // Never write what could not be read back.
        limits::check_input("the config with this change", &text)?;
        if Json::parse(&text).ok().and_then(Json::compact).is_none() {
            return Err(limits::too_deep("the config with this change"));
        }
        context.platform.write(path, text.as_bytes()).map_err(|error| Error::io("write", path, &error))?;
        Ok(self.had_comments.then(|| "The config's comments were removed: mcpo reads only strict JSON.".into()))
    }
}
