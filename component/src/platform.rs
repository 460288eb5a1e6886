//! All that the tools need from the outside.

use std::{io, time::Duration};

use crate::internal::{CallContext, Image};

/// Settings, HTTP, files, time and randomness.
pub trait Platform {
    /// The environment variables.
    fn environment(&self) -> Vec<(String, String)>;
    /// Sends the requests at the same time, and gives up on those unfinished after `timeout`.
    fn fetch(&self, requests: &[Request], timeout: Duration) -> Vec<Result<Reply, Transport>>;
    /// Reads a whole file; `FileTooLarge` if it is over `limit` bytes.
    fn read(&self, path: &str, limit: usize) -> io::Result<File>;
    /// Writes a file in place, creating it and its folders if needed.
    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()>;
    /// Removes a file, if it can.
    fn remove(&self, path: &str);
    /// A reading of a monotonic clock.
    fn now(&self) -> Duration;
    /// Pauses.
    fn sleep(&self, time: Duration);
    /// Unguessable bits.
    fn random(&self) -> u128;
    /// `None` under any other host.
    fn bundled_host(&self) -> Option<&dyn BundledHost>;
}

/// What the bundled host offers beyond WASI.
pub trait BundledHost {
    /// What the host knows about this call.
    fn call_context(&self) -> CallContext;
    /// The config, if the host hands it over in place of a file.
    fn read_config(&self) -> Option<io::Result<File>>;
    /// The request schema of this call's tool, as an earlier call has found it in the spec at `path`.
    fn kept_schema(&self, path: &str) -> Option<String>;
    /// Keeps that schema for as long as the host caches the spec.
    fn keep_schema(&self, path: &str, schema: &str);
    /// How many parts the real path of `folder` has, if the caller's project is that folder or is below it.
    fn project_depth(&self, folder: &str) -> Option<u32>;
    /// Whether one of the client's further roots is `folder` or is below it.
    fn has_further_root(&self, folder: &str) -> bool;
    /// Where `path` leads, if a link takes it elsewhere.
    fn link_target(&self, path: &str) -> Option<String>;
    /// Hands the caller an image.
    fn show_image(&self, image: &Image);
    /// Keeps a body, and returns its id if there was room.
    fn store_result(&self, body: &[u8]) -> Option<String>;

    /// The shape that an earlier result of `server/tool` had.
    fn known_shape(&self, project: Option<&str>, tool: &str) -> Option<String>;

    /// Keeps the shape of this call's result.
    fn keep_shape(&self, project: Option<&str>, shape: &str);

    /// For each server's name and the path of its spec, the search index that the host has.
    fn search_indexes(&self, specs: &[(String, String)]) -> Vec<Option<Vec<u8>>>;
}

/// A file's content.
pub struct File {
    /// All of it.
    pub bytes: Vec<u8>,
    /// The time since it was written.
    pub age: Duration,
}

/// An HTTP request.
pub struct Request<'a> {
    /// Whether the scheme is https.
    pub secure: bool,
    /// Host and port.
    pub authority: &'a str,
    /// The path, percent-encoded.
    pub path: String,
    /// Names and values.
    pub headers: Vec<(&'static str, String)>,
    /// The body of a POST. Without one, the request is a GET.
    pub body: Option<&'a str>,
}

/// A complete HTTP reply.
#[derive(Default)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// Whether the reply has an `Age` header, and so may be out of date: it comes from a cache, or its server is still
    /// listing its tools again.
    pub cached: bool,
    /// Whether the reply has a `Preference-Applied` header, and so is in the form that was asked for.
    pub preferred: bool,
    /// The gateway's word for why a question of the server's got no answer from a person.
    pub unanswered: Option<String>,
    /// What a confined server was refused during the call, percent-encoded.
    pub refusal_hint: Option<String>,
    /// The body.
    pub body: Vec<u8>,
}

/// Why there is no reply.
pub enum Transport {
    /// The total deadline passed.
    TimedOut,
    /// No connection was made in time, so nothing was sent.
    ConnectTimedOut,
    /// The reply is over the size limit.
    TooLarge,
    /// No connection was made, so nothing was sent.
    Unreachable(String),
    /// The exchange broke off.
    Broken(String),
}
