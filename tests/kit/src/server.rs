//! An HTTP server on loopback that gives scripted responses, well-formed or not.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

/// The status that stands for never answering.
pub const SILENCE: u16 = 0;

/// One request.
#[derive(Clone)]
pub struct Heard {
    /// The request line and the headers, in lower case.
    pub head: String,
    /// Its JSON.
    pub body: Value,
}

/// It serves until the process ends.
pub struct Server {
    /// Its address, without a path.
    pub url: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Server {
    /// Gives the responses in order, and the last one from then on.
    pub fn new(script: &[(u16, String)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), heard: Arc::default() };
        let (heard, script) = (server.heard.clone(), script.to_vec());
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let mut reader = BufReader::new(&stream);
                let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let body = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
                heard.lock().unwrap().push(Heard { head, body });
                match &script[number.min(script.len() - 1)] {
                    (SILENCE, _) => unanswered.push(stream),
                    (status, body) => {
                        let head = format!("HTTP/1.1 {status} Scripted\r\nRetry-After: 0\r\nConnection: close");
                        let _ = write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
                    }
                }
            }
        });
        server
    }

    /// Each request so far.
    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    /// The prompt of one request.
    pub fn prompt(&self, number: usize) -> String {
        self.heard()[number].body["messages"][0]["content"].as_str().unwrap().to_owned()
    }
}
