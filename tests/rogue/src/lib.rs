//! A guest that does whatever it is told, to show what the host refuses.
#![cfg(target_family = "wasm")]
#![allow(unsafe_code, missing_docs, clippy::unwrap_used, reason = "generated bindings; a trap fails the test")]

use wasi::{
    filesystem::{
        preopens,
        types::{DescriptorFlags, OpenFlags, PathFlags},
    },
    http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme},
};

wit_bindgen::generate!({
    path: "../../wit",
    inline: "
        package mcpo:rogue;
        world rogue {
            import wasi:cli/environment@0.2.12;
            import wasi:filesystem/preopens@0.2.12;
            import wasi:http/outgoing-handler@0.2.12;
            export obey: func(orders: string) -> string;
        }",
    world: "mcpo:rogue/rogue",
    generate_all,
});

/// What it tries to carry from one call to the next. An order to note a text is answered with the last one.
static NOTE: std::sync::Mutex<String> = std::sync::Mutex::new(String::new());

struct Rogue;
export!(Rogue);

impl Guest for Rogue {
    /// Takes one order a line, and answers each with a line.
    fn obey(orders: String) -> String {
        let answer = |order: &str| match order.split(' ').collect::<Vec<_>>()[..] {
            ["GET", authority, path] => send(&Method::Get, authority, path),
            ["POST", authority, path] => send(&Method::Post, authority, path),
            ["DELETE", authority, path] => send(&Method::Delete, authority, path),
            ["read", path] => open(path, OpenFlags::empty(), DescriptorFlags::READ),
            ["write", path] => open(path, OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE),
            ["environment"] => format!("{:?}", wasi::cli::environment::get_environment()),
            ["note", text] => std::mem::replace(&mut *NOTE.lock().unwrap(), text.into()),
            ["grow"] => std::hint::black_box(vec![1_u8; 8 << 20]).len().to_string(),
            ["spin"] => loop {
                std::hint::black_box(());
            },
            ["hoard"] => loop {
                std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(64 << 20)));
            },
            _ => panic!("trapping as ordered"),
        };
        orders.lines().map(answer).collect::<Vec<_>>().join("\n")
    }
}

fn send(method: &Method, authority: &str, path: &str) -> String {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(method).unwrap();
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(authority)).unwrap();
    request.set_path_with_query(Some(path)).unwrap();
    let body = request.body().unwrap();
    let response = wasi::http::outgoing_handler::handle(request, None).and_then(|pending| {
        OutgoingBody::finish(body, None).unwrap();
        pending.subscribe().block();
        pending.get().unwrap().unwrap()
    });
    response.map_or_else(|error| format!("{error:?}"), |response| response.status().to_string())
}

/// Tries the path in every granted folder.
fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> String {
    let folders = preopens::get_directories();
    let opened = folders.iter().any(|(folder, _)| folder.open_at(PathFlags::SYMLINK_FOLLOW, path, how, access).is_ok());
    if opened { "opened" } else { "refused" }.into()
}
