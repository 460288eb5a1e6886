//! The config for editing: a tree, of which only the changed parts are rewritten.

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::Value;

use super::{
    decode::{self, Decoded, SERVERS},
    layout,
    lenient::Source,
    tree,
};
use crate::{
    config::{
        projects::{self, DISABLED_SERVERS, PROJECTS, RULES},
        spelling::{key_in, member},
        strings::{Object, members, tighten},
    },
    context::Context,
    json::Json,
    limits,
};

#[derive(Default)]
pub struct Document {
    /// An object, or null for a file with nothing in it.
    root: Value,
    /// The file as it was read, without a byte order mark, and its value.
    original: Option<(String, Value)>,
    mark: &'static str,
    /// Whether mcpo can parse the file as it stands.
    pub is_strict: bool,
    had_comments: bool,
    /// A repeated key. mcpo takes the last value, but writing would lose the earlier one.
    ambiguity: Option<String>,
}

impl Document {
    /// `None` if there is no such file. A file that does not parse, or that writing would damage, is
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
            mark: decode::mark_of(bytes),
            root: tree.value.unwrap_or_default(),
            is_strict: decode::is_strict(bytes),
            had_comments: tree.strict.had_comments,
            ambiguity: tree.ambiguity,
        })
    }

    pub fn has_servers_key(&self) -> bool {
        member(&self.root, SERVERS).is_object()
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        members(member(&self.root, SERVERS))
    }

    /// The innermost of the caller's projects that has a server of this name. `None` stands for the global ones.
    pub fn project_of(&self, context: &Context, name: &str) -> Option<String> {
        let having =
            members(member(&self.root, PROJECTS)).filter(|(_, settings)| member(settings, SERVERS).get(name).is_some());
        let around = having.filter_map(|(folder, _)| Some((projects::depth(context, folder)?, folder)));
        around.max_by_key(|(depth, _)| *depth).map(|(_, folder)| folder.clone())
    }

    pub fn server(&self, project: Option<&str>, name: &str) -> Option<&Value> {
        let scope = project.map_or(&self.root, |folder| &member(&self.root, PROJECTS)[folder]);
        member(scope, SERVERS).get(name)
    }

    /// A project's settings, or the whole config.
    fn scope_mut(&mut self, project: Option<&str>) -> &mut Value {
        match project {
            Some(folder) => object_mut(member_mut(&mut self.root, PROJECTS)).entry(folder).or_insert(Value::Null),
            None => &mut self.root,
        }
    }

    pub fn insert(&mut self, project: Option<&str>, name: &str, entry: Value) {
        // mcpo does not start on a file without it.
        object_mut(member_mut(&mut self.root, SERVERS));
        object_mut(member_mut(self.scope_mut(project), SERVERS)).insert(name.into(), entry);
    }

    pub fn remove(&mut self, project: Option<&str>, name: &str) {
        if self.server(project, name).is_some() {
            object_mut(member_mut(self.scope_mut(project), SERVERS)).shift_remove(name);
        }
    }

    pub fn disable_in(&mut self, project: &str, server: &str) {
        let settings = self.scope_mut(Some(project));
        let key = key_in(settings, DISABLED_SERVERS).to_owned();
        tighten(object_mut(settings), &key, &vec![server].into());
    }

    /// A project's rule for a server, which this makes if there is none.
    pub fn rule_mut(&mut self, project: &str, server: &str) -> &mut Object {
        let rules = object_mut(member_mut(self.scope_mut(Some(project)), RULES));
        object_mut(rules.entry(server).or_insert(Value::Null))
    }

    /// Adds the folders that `gateway.path` lacks to its end.
    pub fn extend_path(&mut self, folders: &[String], separator: char) {
        let old = member(member(&self.root, "gateway"), "path").as_str().unwrap_or_default().to_owned();
        let mut all: Vec<_> = old.split(separator).filter(|folder| !folder.is_empty()).collect();
        let new: Vec<_> = folders.iter().map(String::as_str).filter(|folder| !all.contains(folder)).collect();
        if !new.is_empty() {
            all.extend(new);
            *member_mut(member_mut(&mut self.root, "gateway"), "path") = all.join(&separator.to_string()).into();
        }
    }

    pub fn has_changed(&self) -> bool {
        self.original.as_ref().is_none_or(|(_, old)| *old != self.root)
    }

    /// The text with its layout kept. For plain mcpo, it has to be strict JSON too.
    fn laid_out(&self, only_for_up: bool) -> Option<String> {
        let (text, old) = self.original.as_ref()?;
        let rewrite =
            |text: &str| layout::rewrite(Source { text, what: "the config", invalid: Code::IoError }, old, &self.root);
        if only_for_up {
            return Some([self.mark, &rewrite(text)?].concat());
        }
        rewrite(&format!("{}\n", text.trim().replace("\r\n", "\n"))).filter(|text| decode::is_strict(text.as_bytes()))
    }

    /// Returns a warning if writing lost something.
    pub fn save(&self, context: &Context, path: &str, only_for_up: bool) -> Result<Option<String>> {
        let laid_out = self.laid_out(only_for_up);
        let whole = format!("{:#}\n", self.root);
        let text = laid_out.as_ref().unwrap_or(&whole);
        // Never write what could not be read back.
        limits::check_input("the config with this change", text)?;
        if Json::parse(&whole).ok().and_then(Json::compact).is_none() {
            return Err(limits::too_deep("the config with this change"));
        }
        context.platform.write(path, text.as_bytes()).map_err(Error::io("write", path))?;
        let lost_comments = self.had_comments && laid_out.is_none();
        Ok(lost_comments.then(|| "The config's comments were removed: mcpo reads only strict JSON.".into()))
    }
}

/// The value as an object. Any other value in its place means nothing to a gateway, and is replaced.
fn object_mut(value: &mut Value) -> &mut Object {
    if !value.is_object() {
        *value = Object::new().into();
    }
    value.as_object_mut().expect("it has just been made an object")
}

/// The value of one of our keys, however the file spells it. A missing key is created.
fn member_mut<'a>(value: &'a mut Value, ours: &str) -> &'a mut Value {
    let key = key_in(value, ours).to_owned();
    object_mut(value).entry(key).or_insert(Value::Null)
}
