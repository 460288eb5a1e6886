//! What a schema allows at one place of the arguments. It is worked out once for each place, so that
//! a million items of one list cost no more reading of the schema than one does.

use std::{cell::OnceCell, collections::BTreeMap};

use serde_json::{Map, Value};

use super::keywords::{alternatives, types};

pub struct Shape<'s> {
    /// The alternatives that allow an array.
    arrays: Vec<&'s Value>,
    /// The alternatives that allow an object.
    objects: Vec<&'s Value>,
    pub allows_string: bool,
    /// Whether it allows anything at any depth, so that there is nothing to look for.
    pub is_free: bool,
    items: OnceCell<Box<Shape<'s>>>,
    members: OnceCell<Members<'s>>,
}

pub struct Members<'s> {
    named: BTreeMap<&'s str, Shape<'s>>,
    /// `None` if no other name is allowed.
    others: Option<Box<Shape<'s>>>,
}

impl<'s> Shape<'s> {
    /// A value may match any of `schemas`.
    pub fn new(schemas: impl IntoIterator<Item = &'s Value>) -> Self {
        let all: Vec<_> = schemas.into_iter().flat_map(alternatives).collect();
        let allowing = |kind| all.iter().copied().filter(|schema| allows(schema, kind)).collect();
        Self {
            arrays: allowing("array"),
            objects: allowing("object"),
            allows_string: all.iter().any(|schema| allows(schema, "string")),
            is_free: all.iter().any(|schema| is_free(schema)),
            items: OnceCell::new(),
            members: OnceCell::new(),
        }
    }

    pub fn allows_array(&self) -> bool {
        !self.arrays.is_empty()
    }

    pub fn allows_object(&self) -> bool {
        !self.objects.is_empty()
    }

    pub fn items(&self) -> &Self {
        self.items.get_or_init(|| Box::new(Self::new(self.arrays.iter().map(|schema| &schema["items"]))))
    }

    /// `None` for a name that no alternative has or leaves room for.
    pub fn member(&self, name: &str) -> Option<&Self> {
        let members = self.members.get_or_init(|| self.read_members());
        members.named.get(name).or(members.others.as_deref())
    }

    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        let properties = self.objects.iter().filter_map(|schema| schema["properties"].as_object());
        properties.flat_map(Map::keys).map(String::as_str)
    }

    fn read_members(&self) -> Members<'s> {
        let mut named = BTreeMap::new();
        for name in self.names() {
            let schemas =
                self.objects.iter().filter_map(|schema| schema["properties"].get(name).or(additional(schema)));
            named.entry(name).or_insert_with(|| Self::new(schemas));
        }
        let others: Vec<_> = self.objects.iter().copied().filter_map(additional).collect();
        Members { named, others: (!others.is_empty()).then(|| Box::new(Self::new(others))) }
    }
}

fn allows(schema: &Value, kind: &str) -> bool {
    let types = types(schema);
    types.is_empty() || types.contains(&kind)
}

fn is_free(schema: &Value) -> bool {
    types(schema).is_empty() && schema.get("items").is_none() && schema.get("additionalProperties").is_none()
}

/// The schema for names beyond an object's `properties`, if it may have any.
fn additional(schema: &Value) -> Option<&Value> {
    let additional = &schema["additionalProperties"];
    let is_open = if schema.get("patternProperties").is_some() || schema.get("allOf").is_some() {
        true
    } else if additional.is_null() {
        schema["properties"].as_object().is_none_or(Map::is_empty)
    } else {
        additional != false
    };
    is_open.then_some(additional)
}
