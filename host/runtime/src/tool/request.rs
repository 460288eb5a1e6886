//! A struct for each tool's parameters, generated from `wit/world.wit`. The host's own calls are
//! written with these, so a change to a tool that they do not follow fails to compile.

use wasmtime::component::Val;

use super::catalog::{Tool, tools};

pub trait Request {
    fn tool() -> &'static Tool;
    /// The parameters, in the order of the WIT function.
    fn into_values(self) -> Vec<Val>;
}

include!(concat!(env!("OUT_DIR"), "/requests.rs"));

trait IntoVal {
    fn into_val(self) -> Val;
}

impl IntoVal for String {
    fn into_val(self) -> Val {
        Val::String(self)
    }
}

impl IntoVal for bool {
    fn into_val(self) -> Val {
        Val::Bool(self)
    }
}

impl IntoVal for u32 {
    fn into_val(self) -> Val {
        Val::U32(self)
    }
}

impl IntoVal for f64 {
    fn into_val(self) -> Val {
        Val::Float64(self)
    }
}

impl<T: IntoVal> IntoVal for Option<T> {
    fn into_val(self) -> Val {
        Val::Option(self.map(|value| Box::new(value.into_val())))
    }
}
