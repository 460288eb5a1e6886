//! Changes a TOML text so that it holds a new value, and touches nothing that is the same.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::pasted::parse_foreign;
use crate::config::strings::Object;

/// `old` is the text's value. A new member that one of the `earlier` texts has is written as it stood there. `None` if
/// the result would not read back as `new`.
pub fn rewrite(text: &str, old: &Value, new: &Value, earlier: &[&str]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let empty = Object::new();
    let write = |document: &mut DocumentMut, earlier: &[&Item]| {
        update(document.as_table_mut(), false, old.as_object().unwrap_or(&empty), new.as_object()?, earlier)?;
        let written = document.to_string();
        let reread = if written.trim().is_empty() { Object::new().into() } else { parse_foreign(&written).ok()? };
        (reread == *new).then_some(written)
    };
    let earlier: Vec<DocumentMut> = earlier.iter().filter_map(|text| text.parse().ok()).collect();
    let earlier: Vec<_> = earlier.iter().map(DocumentMut::as_item).collect();
    let written = write(&mut document.clone(), &earlier).or_else(|| write(&mut document, &[]))?;
    // The crate writes only line feeds.
    Some(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}

fn update(table: &mut dyn TableLike, is_inline: bool, old: &Object, new: &Object, earlier: &[&Item]) -> Option<()> {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        table.remove(key);
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        let earlier: Vec<_> = earlier.iter().filter_map(|item| item.get(key)).collect();
        match (old.get(key), value, earlier.first()) {
            (None, _, Some(&item)) => drop(table.insert(key, item.clone())),
            (old @ (None | Some(Value::Object(_))), Value::Object(members), _) => {
                let item = table.entry(key).or_insert(empty_table(is_inline));
                let is_inline = item.is_inline_table();
                let empty = Object::new();
                update(
                    item.as_table_like_mut()?,
                    is_inline,
                    old.and_then(Value::as_object).unwrap_or(&empty),
                    members,
                    &earlier,
                )?;
            }
            _ => drop(table.insert(key, toml_edit::value(plain(value)?))),
        }
    }
    Some(())
}

fn empty_table(is_inline: bool) -> Item {
    let mut table = Table::new();
    // The table gets a heading only if it has values of its own.
    table.set_implicit(true);
    if is_inline { toml_edit::value(InlineTable::new()) } else { Item::Table(table) }
}

fn plain(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?,
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(plain).collect::<Option<Array>>()?.into(),
        Value::Null | Value::Object(_) => return None,
    })
}
