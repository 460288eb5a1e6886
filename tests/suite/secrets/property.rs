//! Secrets of any characters, in any spelling, in replies that arrive in chunks of any size.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::set_secret;
use crate::support::{
    User,
    mock::{Message, Mock, mcp_reply},
    up::Up,
};

const SEED: u64 = 33;
const SECRETS: usize = 12;
const REPLIES: usize = 200;
const AWKWARD: [char; 14] = ['"', '\'', '\\', '/', '\n', '\r', '\t', '\u{1}', ' ', 'n', 'u', '0', 'é', '😀'];

/// A linear congruential generator, with Knuth's constants.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// Has no NUL, which a secret cannot hold.
    fn text(&mut self, length: usize) -> String {
        let mut character = || match self.below(3) {
            0 => char::from_u32(1 + self.below(0x1_ffff) as u32).unwrap_or('x'),
            _ => AWKWARD[self.below(AWKWARD.len())],
        };
        (0..length).map(|_| character()).collect()
    }

    /// A JSON string, with any of the spellings of each character.
    fn spell(&mut self, text: &str) -> String {
        let mut json = String::from('"');
        for character in text.chars() {
            let units = character.encode_utf16(&mut [0; 2]).to_vec();
            let usual = json!(character).to_string();
            match self.below(6) {
                0 => json.extend(units.iter().map(|unit| format!("\\u{unit:04x}"))),
                1 => json.extend(units.iter().map(|unit| format!("\\u{unit:04X}"))),
                2 if character == '/' => json += r"\/",
                _ => json += &usual[1..usual.len() - 1],
            }
        }
        json + "\""
    }
}

/// A remote server that answers a call with the `result` in its arguments, as an event in chunks of `chunk` bytes.
fn answer_in_chunks(request: &Message, stream: &mut impl Write) -> io::Result<()> {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let arguments = &message["params"]["arguments"];
    let Some(result) = arguments["result"].as_str() else { return mcp_reply(request, stream, "", "") };
    let event = format!("data: {{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{result}}}\n\n", message["id"]);
    let head = "content-type: text/event-stream\r\ntransfer-encoding: chunked\r\nconnection: close";
    let mut reply = format!("HTTP/1.1 200 X\r\n{head}\r\n\r\n").into_bytes();
    for chunk in event.as_bytes().chunks(arguments["chunk"].as_u64().unwrap() as usize).chain([&[][..]]) {
        reply.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    stream.write_all(&reply)
}

#[test]
fn any_secret_is_masked_in_any_reply_and_a_reply_without_one_is_unchanged() {
    let mut random = Random(SEED);
    let mock = Mock::raw(answer_in_chunks);
    let user = User::new();
    let secrets = Vec::from_iter((0..SECRETS).map(|_| format!("<{}>", random.text(10))));
    for (number, secret) in secrets.iter().enumerate() {
        set_secret(&user, &[&format!("S{number}")], secret);
    }
    // No header could carry these characters, and the client secret of an entry that never signs in is sent nowhere.
    let uses = String::from_iter((0..SECRETS).map(|number| format!("${{secret:S{number}}}")));
    user.write_servers(json!({ "r": { "url": mock.url, "oauth": { "client_id": "a", "client_secret": uses } } }));
    let up = Up::start(&user);

    for _ in 0..REPLIES {
        let number = random.below(SECRETS);
        let levels = 1 + random.below(3);
        let before = random.text(5);
        let after = random.text(5);
        let mut exchange = |middle: &str| {
            let text = (0..levels).fold(format!("{before} {middle} {after}"), |inner, _| random.spell(&inner));
            let result = format!(r#"{{"content": [{{"type":"text","text":{text}}}], "n": 1.10}}"#);
            let arguments = json!({ "result": result, "chunk": 1 + random.below(40) });
            (up.post("r/whoami", &["Prefer: return=mcp"], &arguments.to_string()).body, result)
        };

        let (masked, sent) = exchange(&secrets[number]);
        let outer = masked.parse::<Value>().unwrap()["content"][0]["text"].take();
        let inner = (1..levels).fold(outer, |outer, _| outer.as_str().unwrap().parse().unwrap());
        assert_eq!(inner, format!("{before} [secret S{number}] {after}"), "{sent}");

        let (received, sent) = exchange(secrets[number].trim_end_matches('>'));
        assert_eq!(received, sent);
    }
}
