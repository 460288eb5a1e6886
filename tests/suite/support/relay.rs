//! A relay in front of a gateway, which shows a test the connections and what is sent on them.
//!
//! When the gateway closes a connection, the relay hides that from the client until the client sends on it. So the
//! moment in which the close is still on its way lasts for as long as a test needs.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

#[derive(Default)]
struct Seen {
    open: AtomicUsize,
    sent: Mutex<String>,
}

pub struct Relay {
    pub url: String,
    seen: Arc<Seen>,
}

impl Relay {
    pub fn to(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let gateway = url.trim_start_matches("http://").to_owned();
        let seen = relay.seen.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let gateway = TcpStream::connect(&gateway).unwrap();
                let seen = seen.clone();
                thread::spawn(move || carry(&client, &gateway, &seen));
            }
        });
        relay
    }

    /// The number of connections that neither side has closed.
    pub fn open_connections(&self) -> usize {
        self.seen.open.load(SeqCst)
    }

    /// All that clients have sent.
    pub fn sent(&self) -> String {
        self.seen.sent.lock().unwrap().clone()
    }
}

fn carry(mut client: &TcpStream, mut gateway: &TcpStream, seen: &Seen) {
    seen.open.fetch_add(1, SeqCst);
    thread::scope(|scope| {
        scope.spawn(move || {
            drop(io::copy(&mut gateway, &mut client));
            // From here on, passing a request on fails.
            drop(gateway.shutdown(Shutdown::Both));
            seen.open.fetch_sub(1, SeqCst);
        });
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            seen.sent.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..length]));
            if gateway.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        drop(gateway.shutdown(Shutdown::Both));
    });
}
