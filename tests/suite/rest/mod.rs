//! REST services as servers. A mock shows the exact requests, and `tests/interop` has real services.

mod documents;
mod requests;

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{
    User,
    mock::{Message, Mock, reply, reply_with},
    up::Up,
};

fn document() -> Value {
    let id = json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } });
    let with_body = |id: &str, media_type: &str, schema: Value| json!({ "post": { "operationId": id, "requestBody": { "content": { media_type: { "schema": schema } } } } });
    let file = json!({ "properties": { "note": {}, "file": { "type": "string", "format": "binary" } } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Shop", "version": "1" },
        "servers": [{ "url": "/{version}", "variables": { "version": { "default": "v2" } } }],
        "paths": {
            "/items/{id}": {
                "parameters": [id],
                "get": { "operationId": "getItem", "summary": "Read one item", "parameters": [
                    { "name": "id", "in": "query" },
                    { "name": "tags", "in": "query", "schema": { "type": "array" } },
                    { "name": "X-Tenant", "in": "header" },
                    { "name": "X-Api-Key", "in": "header", "required": true },
                ] },
                "delete": {},
            },
            "/json": with_body("sendJson", "application/json", json!({ "$ref": "#/components/schemas/Node" })),
            "/form": with_body("sendForm", "application/x-www-form-urlencoded", json!({})),
            "/upload": with_body("upload", "multipart/form-data", file),
            "/text": with_body("sendText", "text/markdown", json!({})),
            "/far": { "get": { "parameters": [{ "$ref": "/other.json#/p" }] } },
        },
        "components": { "schemas": { "Node": { "properties": { "n": {}, "next": { "$ref": "#/components/schemas/Node" } } } } },
    })
}

fn answer(request: &Message, stream: &mut impl Write) -> std::io::Result<()> {
    match request.second_word() {
        "/openapi.json" => reply(stream, 200, &document().to_string()),
        "/v2/items/gone" => reply(stream, 404, r#"{"why": "sold out"}"#),
        "/v2/items/moved" => reply_with(stream, 307, "location: /v2/items/1\r\n", ""),
        "/v2/items/paged" => reply_with(stream, 200, "link: </next>; rel=\"next\"\r\nx-other: 1\r\n", "[1.10]"),
        "/v2/items/picture" => {
            stream.write_all(b"HTTP/1.1 200 X\r\ncontent-type: image/png\r\ncontent-length: 4\r\n\r\n\x89PNG")
        }
        _ => reply(stream, 200, &json!({ "head": request.head }).to_string()),
    }
}

/// The service is the server `s`, with `further` keys in its entry.
fn shop(further: Value) -> (Mock, Up) {
    let service = Mock::raw(answer);
    let mut entry = json!({ "type": "openapi", "spec": format!("{}/openapi.json", service.url), "headers": { "X-Api-Key": "the-entrys-key" } });
    entry.as_object_mut().unwrap().extend(further.as_object().cloned().unwrap());
    let user = User::new();
    user.write_servers(json!({ "s": entry }));
    (service, Up::start(&user))
}
