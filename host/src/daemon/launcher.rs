//! What it takes to start a server.

use std::{ffi::OsString, sync::Arc};

use super::crowd::Crowd;
use crate::{python::Runtime, sandbox::Component, seam::Engine, store::Home};

pub struct Launcher {
    pub(super) engine: Engine,
    pub(super) runtime: Arc<Runtime>,
    pub(super) component: Arc<Component>,
    pub(super) home: Home,
    /// What servers inherit, and what `${VAR}` is expanded from.
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) crowd: Crowd,
}

impl Launcher {
    pub fn new(engine: Engine, runtime: Arc<Runtime>, component: Arc<Component>, home: Home) -> Self {
        Self { engine, runtime, component, home, environment: Vec::new(), crowd: Crowd::default() }
    }
}
