//! HTTP as servers, proxies and firewalls really speak it.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use serde_json::{Value, json};

use super::provider::{Provider, State, login};
use crate::support::{
    User, assert_has,
    mcpo::scripted,
    mock::{Message, Mock, mcp_reply, reply, request},
    tls,
    up::Up,
};

const STREAM: &str = "HTTP/1.1 200 X\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n";

fn response_to(request: &Message, text: &str) -> String {
    let id = serde_json::from_str::<Value>(&request.body).unwrap()["id"].take();
    json!({ "jsonrpc": "2.0", "id": id, "result": { "content": [{ "type": "text", "text": text }] } }).to_string()
}

#[test]
fn every_request_of_a_sign_in_has_a_user_agent() {
    let provider = Provider::start(State::default());
    let user = User::new();
    user.write_servers(json!({ "s": provider.entry(json!({})) }));
    let up = Up::start(&user);
    user.get_server("s", 60);
    assert_eq!(login(&up.user).1.code, 0);
    assert!(provider.mock.requests().iter().all(|request| request.head.contains("user-agent: mcpo-tools/")));
}

/// One stored block, which needs no compressor.
fn gzip(text: &str) -> Vec<u8> {
    let step = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    let crc = !text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(byte), step));
    let length = u16::try_from(text.len()).unwrap();
    let head = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255, 1];
    let lengths = [length.to_le_bytes(), (!length).to_le_bytes()].concat();
    [&head[..], &lengths, text.as_bytes(), &crc.to_le_bytes(), &u32::from(length).to_le_bytes()].concat()
}

#[test]
fn gzip_that_no_one_asked_for_and_lines_that_end_in_a_return_are_read() {
    let server = Mock::raw(|request, stream| match request.second_word() {
        _ if !request.body.contains("tools/call") => mcp_reply(request, stream, "", ""),
        "/gzip" => {
            stream.write_all(b"HTTP/1.1 200 X\r\nconnection: close\r\ncontent-encoding: gzip\r\n\r\n")?;
            stream.write_all(&gzip(&response_to(request, "read")))
        }
        _ => write!(stream, "{STREAM}: hello\r\nevent: message\rdata: {}\r\r", response_to(request, "read")),
    });
    let names = ["gzip", "returns"];
    let up = Up::of(names.map(|name| (name, json!({ "url": format!("{}/{name}", server.url) }))).into_iter().collect());
    assert_eq!(names.map(|name| up.post(&format!("{name}/whoami"), &[], "{}").body), [r#""read""#; 2]);
}

#[test]
fn a_self_signed_authority_is_trusted_as_exactly_that_certificate() {
    let user = User::new();
    let serve = |name: &str, last_year| {
        let mut params = CertificateParams::new([name.into()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = date_time_ymd(last_year, 1, 1);
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        let pem = certificate.pem();
        (
            json!({ "url": tls::serve_as(certificate, &key, |request, mut stream| mcp_reply(request, &mut stream, "", "ran")) }),
            pem,
        )
    };
    let [good, unknown, expired, misnamed] =
        [("127.0.0.1", 4000), ("127.0.0.1", 4000), ("127.0.0.1", 2001), ("other.example", 4000)]
            .map(|(name, year)| serve(name, year));
    user.write_servers(json!({ "good": good.0, "unknown": unknown.0, "expired": expired.0, "misnamed": misnamed.0 }));
    let trusted = user.save("trusted.pem", &[good.1, expired.1, misnamed.1].concat());
    let up = Up::start(&user.with("SSL_CERT_FILE", trusted.display()));
    assert_eq!(up.post("good/whoami", &[], "{}").body, r#""ran""#);
    for name in ["unknown", "expired", "misnamed"] {
        assert_has(&up.post(&format!("{name}/whoami"), &[], "{}").body, "certificate");
    }
}

#[test]
fn a_message_address_that_gives_404_is_named() {
    let server = Mock::raw(|request, stream| match request.is_post() {
        true => reply(stream, 404, ""),
        false => {
            write!(stream, "{STREAM}event: endpoint\ndata: /messages/?session_id=1\n\n")?;
            std::io::copy(stream, &mut std::io::sink()).map(drop)
        }
    });
    let up = Up::of(json!({ "s": { "url": format!("{}/prefix/sse", server.url) } }));
    assert_has(&up.user.get_server("s", 60)["reason"], "/messages/, which gives 404");
}

#[test]
fn a_label_is_escaped_once_and_the_key_works_as_a_basic_password() {
    let up = Up::of(json!({ "s": scripted(json!({ "also": ["a\"b"] })) }));
    assert_eq!(up.post("s/a%22b", &[], "{}").second_word(), "200");
    let get = |line: &str, password: &str| {
        request(
            &up.url,
            line,
            &[&format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("any:{password}")))],
            "",
        )
    };
    let key = up.user.run(&["key"]).stdout;
    assert_has(&get("GET /metrics", key.trim()).body, r#"tool="a\"b""#);
    assert_eq!(
        [key.trim(), "wrong"].map(|password| get("GET /s/openapi.json", password).second_word().to_owned()),
        ["200", "403"]
    );
}
