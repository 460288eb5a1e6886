//! What a schema allows at one place of the arguments. It is worked out once for each place, so that
//! a million items of one list cost no more reading of the schema than one does.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use regex_lite::Regex;
use serde_json::Value;

use super::branch::{Branch, Kind, branches};

pub struct Shape<'s> {
    pub branches: Vec<Branch<'s>>,
    /// Whether the schema allows anything at any depth, so that there is nothing to check.
    pub is_free: bool,
    is_root: bool,
    // By kind.
    expected: [bool; 7],
    refused: [bool; 7],
    /// A tuple's first items, and then all others.
    items: OnceCell<Vec<Shape<'s>>>,
    members: OnceCell<Members<'s>>,
}

/// All that a member's shape depends on: its name if the schema has that, and the patterns that it matches.
type Key<'s> = (Option<&'s str>, Vec<&'s str>);

struct Members<'s> {
    /// The branches that allow an object.
    objects: Vec<Object<'s>>,
    names: BTreeSet<&'s str>,
    /// With `None` for one that cannot be compiled, which any name may then match.
    patterns: Vec<(&'s str, Option<Regex>)>,
    shapes: RefCell<BTreeMap<Key<'s>, Option<Rc<Shape<'s>>>>>,
}

struct Object<'s> {
    branch: Branch<'s>,
    required: BTreeSet<&'s str>,
    mentioned: BTreeSet<&'s str>,
    is_open: bool,
}

impl<'s> Shape<'s> {
    /// The shape of a tool's arguments as a whole.
    pub fn root(schema: &'s Value) -> Self {
        Self { is_root: true, ..Self::new(branches([schema])) }
    }

    fn new(branches: Vec<Branch<'s>>) -> Self {
        let expects = |branch: &Branch, kind| {
            let kinds = branch.kinds();
            kinds.is_empty() || kinds.contains(&kind)
        };
        Self {
            is_free: branches.iter().any(Branch::is_free),
            is_root: false,
            expected: Kind::ALL.map(|kind| branches.iter().any(|branch| expects(branch, kind))),
            refused: Kind::ALL.map(|kind| branches.iter().all(|branch| branch.refuses(kind))),
            branches,
            items: OnceCell::new(),
            members: OnceCell::new(),
        }
    }

    /// Whether the schema is meant for this kind of value.
    pub fn expects(&self, kind: Kind) -> bool {
        self.expected[kind as usize]
    }

    /// Whether the schema rules this kind of value out.
    pub fn refuses(&self, kind: Kind) -> bool {
        self.refused[kind as usize]
    }

    pub fn allowing(&self, kind: Kind) -> impl Iterator<Item = &Branch<'s>> {
        self.branches.iter().filter(move |branch| !branch.refuses(kind))
    }

    pub fn item(&self, index: usize) -> &Self {
        let items = self.items.get_or_init(|| {
            let listed = self.branches.iter().map(|branch| branch.tuple().len()).max().unwrap_or(0);
            let at = |index| self.allowing(Kind::Array).flat_map(|branch| branches(branch.item(index))).collect();
            (0..=listed).map(|index| Self::new(at(index))).collect()
        });
        &items[index.min(items.len() - 1)]
    }

    /// `None` for a name that no branch has or leaves room for.
    pub fn member(&self, name: &str) -> Option<Rc<Self>> {
        let members = self.members();
        let matching =
            members.patterns.iter().filter(|(_, regex)| regex.as_ref().is_none_or(|regex| regex.is_match(name)));
        let key = (members.names.get(name).copied(), matching.map(|(pattern, _)| *pattern).collect());
        members.shapes.borrow_mut().entry(key).or_insert_with_key(|key| members.shape_of(key).map(Rc::new)).clone()
    }

    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        self.members().names.iter().copied()
    }

    /// The required names that an object lacks, in the branch that it comes closest to.
    pub fn missing(&self, has: impl Fn(&str) -> bool) -> Vec<&'s str> {
        let lacking = |object: &Object<'s>| object.required.iter().copied().filter(|name| !has(name)).collect();
        self.members().objects.iter().map(lacking).min_by_key(Vec::len).unwrap_or_default()
    }

    fn members(&self) -> &Members<'s> {
        self.members.get_or_init(|| {
            let objects: Vec<_> = self.allowing(Kind::Object).map(|branch| self.object(branch)).collect();
            let names = objects.iter().flat_map(|object| object.branch.names().chain(object.mentioned.iter().copied()));
            let patterns = objects.iter().flat_map(|object| object.branch.patterns());
            Members {
                names: names.collect(),
                patterns: patterns.map(|pattern| (pattern, Regex::new(pattern).ok())).collect(),
                objects,
                shapes: RefCell::default(),
            }
        })
    }

    fn object(&self, branch: &Branch<'s>) -> Object<'s> {
        // The SDKs declare a tool that takes no arguments with an empty `properties`.
        let takes_nothing = self.is_root
            && branch.additional().is_none()
            && branch.get("propertyNames").is_none()
            && branch.get("properties").is_some()
            && branch.names().next().is_none();
        Object {
            branch: branch.clone(),
            required: branch.required(),
            mentioned: branch.mentioned_names().into_iter().collect(),
            is_open: branch.is_open() && !takes_nothing,
        }
    }
}

impl<'s> Members<'s> {
    fn shape_of(&self, (name, patterns): &Key<'s>) -> Option<Shape<'s>> {
        let is_guess = self.patterns.iter().any(|(_, regex)| regex.is_none());
        let mut all = Vec::new();
        for Object { branch, mentioned, is_open, .. } in &self.objects {
            let schemas = branch.member(*name, patterns);
            if is_guess && !schemas.is_empty() {
                all.extend(branches(branch.member(*name, &[])));
            } else if !schemas.is_empty() {
                all.extend(branches(schemas));
            } else if name.is_some_and(|name| mentioned.contains(name)) {
                all.push(Branch::default());
            } else if *is_open {
                all.extend(branches(branch.additional()));
            }
        }
        (!all.is_empty()).then(|| Shape::new(all))
    }
}
