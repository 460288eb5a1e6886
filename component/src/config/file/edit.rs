//! The config for those who change it: a tree, of which only what has changed is written anew.

use serde_json::Value;

use super::{
    decode::{self, Decoded, MARK, SERVERS},
    layout,
    lenient::Source,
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
    /// The file as it was read, without a byte order mark, and its value.
    original: Option<(String, Value)>,
    has_mark: bool,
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
            original: tree
                .value
                .clone()
                .filter(|_| bytes.len() <= layout::MAX_BYTES)
                .map(|value| (decoded.source().text.into(), value)),
            has_mark: bytes.starts_with(MARK.as_bytes()),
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

    /// The text with its layout kept. For plain mcpo, it has to be strict JSON too.
    fn laid_out(&self, only_for_up: bool) -> Option<String> {
        let (text, old) = self.original.as_ref()?;
        let rewrite =
            |text: &str| layout::rewrite(Source { text, what: "the config", invalid: Code::IoError }, old, &self.root);
        if only_for_up {
            return Some([if self.has_mark { MARK } else { "" }, &rewrite(text)?].concat());
        }
        rewrite(&format!("{}\n", text.trim().replace("\r\n", "\n"))).filter(|text| decode::is_strict(text.as_bytes()))
    }

    /// Returns a warning if writing lost something.
    pub fn save(&self, context: &Context, path: &str, only_for_up: bool) -> Result<Option<String>> {
        let (laid_out, whole) = (self.laid_out(only_for_up), format!("{:#}\n", self.root));
        let text = laid_out.as_ref().unwrap_or(&whole);
        // Never write what could not be read back.
        limits::check_input("the config with this change", text)?;
        if Json::parse(&whole).ok().and_then(Json::compact).is_none() {
            return Err(limits::too_deep("the config with this change"));
        }
        context.platform.write(path, text.as_bytes()).map_err(|error| Error::io("write", path, &error))?;
        let lost_comments = self.had_comments && laid_out.is_none();
        Ok(lost_comments.then(|| "The config's comments were removed: mcpo reads only strict JSON.".into()))
    }
}
