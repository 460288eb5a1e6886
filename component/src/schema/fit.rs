//! Fits arguments to a schema, for the built-in gateway. What fits stays as it was written. The rest is
//! converted where mcpo would do so, and else refused in mcpo's words. No argument is dropped.

use std::{borrow::Cow, collections::BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{
    branch::Kind,
    check::{Unknown, check_shape},
    convert::{NOT_A_MODEL, complaint, convert},
    path::Path,
    shape::Shape,
};
use crate::{
    json::{Compact, Json, Splice},
    text::quote,
};

const MAX_PROBLEMS: usize = 20;
const MAX_ECHOED_CHARS: usize = 1000;

/// One item of a 422's `detail`.
#[derive(Debug, Serialize)]
pub struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    loc: Vec<Value>,
    msg: String,
    input: Option<Compact<'static>>,
}

impl Problem {
    /// With the arguments as a whole.
    pub fn of_body(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, loc: Path::Root.steps(), msg: message.into(), input: None }
    }

    pub fn not_an_object() -> Self {
        Self::of_body(NOT_A_MODEL.0, NOT_A_MODEL.1)
    }
}

/// In pydantic's words for a model that forbids extra fields.
impl From<Unknown> for Problem {
    fn from(Unknown { steps, likely, .. }: Unknown) -> Self {
        let suggestion = likely.map(|likely| format!(" (did you mean {}?)", quote(&likely))).unwrap_or_default();
        let msg = format!("Extra inputs are not permitted{suggestion}");
        Self { kind: "extra_forbidden", loc: steps, msg, input: None }
    }
}

/// `arguments` are a compact object. An unknown argument that is not refused stays as it was written.
pub fn fit<'a>(arguments: Json<'a>, schema: &Value, refuses_unknown: bool) -> Result<Cow<'a, str>, Vec<Problem>> {
    let mut fitter = Fitter { problems: Vec::new() };
    let shape = Shape::root(schema);
    // Arguments are an object whatever the schema says.
    let fitted = if shape.refuses(Kind::Object) { None } else { fitter.value(arguments, &shape, &Path::Root) };
    if refuses_unknown {
        fitter.problems.extend(check_shape(arguments, &shape).unknown.into_iter().map(Problem::from));
    }
    if fitter.problems.is_empty() {
        Ok(fitted.map_or(arguments.as_str().into(), Cow::Owned))
    } else {
        Err(fitter.problems)
    }
}

/// Fits values to a schema. Each method returns the value's new text, if the text changed.
struct Fitter {
    problems: Vec<Problem>,
}

impl Fitter {
    fn value(&mut self, value: Json, shape: &Shape, path: &Path) -> Option<String> {
        match Kind::of(value) {
            _ if shape.is_free => None,
            kind if shape.refuses(kind) => self.ill_typed(value, shape, path),
            Kind::Integer if value.as_str().contains(['.', 'e', 'E']) && shape.refuses(Kind::Number) => {
                convert(value, Kind::Integer)
            }
            Kind::Array => self.items(value, shape, path),
            Kind::Object => self.members(value, shape, path),
            _ => None,
        }
    }

    fn ill_typed(&mut self, value: Json, shape: &Shape, path: &Path) -> Option<String> {
        let wanted: Vec<_> = shape.branches.iter().flat_map(|branch| branch.kinds()).collect();
        let converted = wanted.iter().find_map(|kind| convert(value, *kind));
        // A schema that allows nothing is at fault itself, and its server may know better.
        if converted.is_none()
            && let Some(kind) = wanted.iter().find(|kind| **kind != Kind::Null).or(wanted.first())
        {
            let is_model = *kind == Kind::Object && shape.names().next().is_some();
            self.refuse(if is_model { NOT_A_MODEL } else { complaint(Kind::of(value), *kind) }, value, path);
        }
        converted
    }

    fn items(&mut self, array: Json, shape: &Shape, path: &Path) -> Option<String> {
        let mut splice = Splice::new(array);
        for (index, item) in array.children().enumerate() {
            if let Some(text) = self.value(item.value, shape.item(index), &Path::Item(path, index)) {
                splice.replace(item.value, &text);
            }
        }
        splice.finish()
    }

    fn members(&mut self, object: Json, shape: &Shape, path: &Path) -> Option<String> {
        let earlier = self.problems.len();
        let given: BTreeSet<_> = object.members().map(|(name, _)| name).collect();
        for name in shape.missing(|name| given.contains(name)) {
            self.refuse(("missing", "Field required"), object, &Path::Member(path, name));
        }
        let mut splice = Splice::new(object);
        for (name, value) in object.members() {
            if let Some(member_shape) = shape.member(&name)
                && let Some(text) = self.value(value, &member_shape, &Path::Member(path, &name))
            {
                splice.replace(value, &text);
            }
        }
        // pydantic reports in the order of the schema.
        self.problems[earlier..].sort_by_key(|problem| {
            let name = problem.loc[path.steps().len()].as_str();
            shape.branches.iter().flat_map(|branch| branch.names()).position(|listed| Some(listed) == name)
        });
        splice.finish()
    }

    fn refuse(&mut self, (kind, message): (&'static str, &str), input: Json, path: &Path) {
        if self.problems.len() < MAX_PROBLEMS {
            let input = input.fits(MAX_ECHOED_CHARS).then(|| input.compact()).flatten().map(Compact::into_owned);
            self.problems.push(Problem { kind, loc: path.steps(), msg: message.into(), input });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;

    /// The value that arrives for `given`, or pydantic's name for the refusal.
    fn fitted(schema: &Value, given: &str) -> String {
        let schema = json!({ "properties": { "a": schema } });
        let arguments = format!(r#"{{"a":{given}}}"#);
        match fit(Json::parse(&arguments).unwrap(), &schema, true) {
            Ok(text) => text[5..text.len() - 1].into(),
            Err(problems) => problems[0].kind.into(),
        }
    }

    #[test]
    fn a_value_stays_is_converted_or_is_refused() {
        let of = |kind: &str| json!({ "type": kind });
        let point = json!({ "type": "object", "properties": { "x": of("integer") }, "required": ["x"] });
        let rows = [
            (of("number"), "9007199254740993", "9007199254740993"),
            (of("number"), r#""1.10""#, "1.10"),
            (of("number"), r#"".5""#, "0.5"),
            (of("number"), r#""NaN""#, "float_parsing"),
            (of("integer"), "3.0", "3"),
            (of("integer"), "1e3", "1000"),
            (of("number"), "3.0", "3.0"),
            (of("integer"), "3.5", "int_from_float"),
            (of("integer"), r#"" -0123456789012345678901 ""#, "-123456789012345678901"),
            (of("integer"), r#""5x""#, "int_parsing"),
            (of("boolean"), r#""Yes""#, "true"),
            (of("boolean"), "0", "false"),
            (of("boolean"), "2", "bool_parsing"),
            (of("string"), "5", "string_type"),
            (of("string"), "null", "string_type"),
            (json!({ "type": "string", "nullable": true }), "null", "null"),
            (json!({ "anyOf": [of("integer"), of("string")] }), r#""5""#, r#""5""#),
            (json!({ "anyOf": [of("null"), of("integer")] }), r#""5""#, "5"),
            (json!({ "type": "string", "enum": ["a"], "maxLength": 1 }), r#""other""#, r#""other""#),
            (of("no such type"), "[]", "[]"),
            (json!({ "items": [of("integer"), of("string")] }), r#"["1","2",true]"#, r#"[1,"2",true]"#),
            (point.clone(), r#"{"x":"2"}"#, r#"{"x":2}"#),
            (point.clone(), r#"{"y":1,"x":"2"}"#, "extra_forbidden"),
            (json!({ "allOf": [point] }), "{}", "missing"),
            (json!({ "oneOf": [point, { "required": ["y"] }] }), r#"{"y":1}"#, r#"{"y":1}"#),
            (json!({ "patternProperties": { "^n": of("integer") } }), r#"{"n1":"1"}"#, r#"{"n1":1}"#),
            (json!({ "patternProperties": { "^n": of("integer") } }), r#"{"n1":"1","m":2}"#, "extra_forbidden"),
        ];
        for (schema, given, expected) in rows {
            assert_eq!(fitted(&schema, given), expected, "{given} for {schema}");
        }
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn what_is_sent_is_json_that_fits_as_it_stands(schema in testing::schemas(), given in testing::schemas()) {
            let arguments = Compact::of(&json!({ "a": given }));
            if let Ok(once) = fit(arguments.json(), &schema, false) {
                prop_assert_eq!(fit(Json::parse(&once).unwrap(), &schema, false).ok(), Some(once.clone()));
            }
        }
    }
}
