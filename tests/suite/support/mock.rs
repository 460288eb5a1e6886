//! A gateway that says whatever a test wants, and a bare HTTP client.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use super::User;

#[derive(Clone, Debug)]
pub struct Message {
    /// The first line and the headers.
    pub head: String,
    pub body: String,
}

impl Message {
    pub fn read(stream: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
        }
        let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = String::new();
        reader.take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
        Some(Self { head, body })
    }

    /// A request's path, or a reply's status.
    pub fn second_word(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn is_post(&self) -> bool {
        self.head.starts_with("POST")
    }
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Mock {
    /// `answer` writes the raw reply; the connection closes after it.
    pub fn raw(answer: impl Fn(&Message, &mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let shared = Arc::new((mock.requests.clone(), answer));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let request = Message::read(&stream)?;
                    shared.0.lock().unwrap().push(request.clone());
                    shared.1(&request, &mut stream).ok()
                });
            }
        });
        mock
    }

    /// Answers everything with one status and body.
    pub fn always(status: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::raw(move |_, stream| reply(stream, status, &body))
    }

    /// Serves one spec for every server, and answers every call with `0`.
    pub fn with_spec(spec: Value) -> Self {
        let spec = spec.to_string();
        Self::raw(move |request, stream| reply(stream, 200, if request.is_post() { "0" } else { &spec }))
    }

    pub fn user(&self) -> User {
        User::of(&self.url)
    }

    pub fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }

    pub fn posts(&self) -> usize {
        self.requests().iter().filter(|request| request.is_post()).count()
    }
}

pub fn reply(stream: &mut (impl Write + ?Sized), status: u16, body: &str) -> std::io::Result<()> {
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all((head + body).as_bytes())
}

/// A spec whose tools have these request schemas.
pub fn spec<'a>(tools: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let path = |(name, schema)| {
        (
            format!("/{name}"),
            json!({ "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } }),
        )
    };
    json!({ "paths": tools.into_iter().map(path).collect::<Value>() })
}

/// Sends `METHOD /path` with header lines. `Host` is added unless it is among them.
pub fn request(url: &str, line: &str, headers: &[&str], body: &str) -> Message {
    let authority = url.trim_start_matches("http://");
    let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then(|| format!("Host: {authority}"));
    let headers: String =
        headers.iter().copied().chain(host.as_deref()).map(|header| format!("{header}\r\n")).collect();
    let fixed = format!("Content-Type: application/json\r\nContent-Length: {}\r\n", body.len());
    let mut stream = TcpStream::connect(authority).unwrap();
    stream.write_all(format!("{line} HTTP/1.1\r\n{headers}{fixed}\r\n{body}").as_bytes()).unwrap();
    Message::read(stream).unwrap()
}

/// Answers as a streamable HTTP server whose one tool, `whoami`, says `text`. `headers` are whole lines.
pub fn mcp_reply(request: &Message, stream: &mut impl Write, headers: &str, text: &str) -> std::io::Result<()> {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let about = json!({ "name": "remote", "version": "1" });
    let result = match message["method"].as_str().unwrap_or_default() {
        "initialize" => {
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about })
        }
        "tools/list" => json!({ "tools": [{ "name": "whoami", "inputSchema": { "type": "object" } }] }),
        "tools/call" => json!({ "content": [{ "type": "text", "text": text }] }),
        "ping" => json!({}),
        other => return reply(stream, if other.starts_with("notifications/") { 202 } else { 405 }, ""),
    };
    reply_with(stream, 200, headers, &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
}

/// With a JSON body. `headers` are whole lines.
pub fn reply_with(stream: &mut impl Write, status: u16, headers: &str, body: &str) -> std::io::Result<()> {
    let fixed = format!("connection: close\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    stream.write_all(format!("HTTP/1.1 {status} X\r\n{headers}{fixed}\r\n\r\n{body}").as_bytes())
}
