use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{Project, repository, tools};

/// A running `sealgate dashboard`.
pub struct Served {
    child: Child,
    /// Its first line of output.
    pub address: String,
    /// `127.0.0.1:PORT`
    pub host: String,
    /// The secret in its address.
    pub token: String,
}

/// An HTTP response.
pub struct Response {
    /// Its status, or 0 if the server hung up.
    pub code: u16,
    /// Its status line and headers.
    pub head: String,
    /// Its body.
    pub body: String,
}

impl Served {
    /// Starts one in the project. It is killed when this is dropped.
    pub fn start(project: &Project) -> Self {
        let mut child = project.command(&["dashboard"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { child, host: host.into(), token: token.into(), address }
    }

    /// Its process.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Node, set up to run a script of tests/dashboard, with its arguments, that drives Chromium at this dashboard.
    pub fn browse(&self, project: &Project, script: &str) -> Command {
        let mut node = project.shell(&format!("node '{}'/{script}", repository().join("tests/dashboard").display()));
        node.env("ADDRESS", &self.address).env("NODE_PATH", tools().join("playwright/node_modules"));
        node
    }

    /// The headers that the dashboard's own page sends.
    pub fn own_headers(&self) -> String {
        format!("Host: {0}\r\nOrigin: http://{0}\r\n", self.host)
    }

    /// One request, with exactly these headers beside those of the body.
    pub fn send(&self, method: &str, target: &str, headers: &str, body: &str) -> Response {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let rest = format!("Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        // The server may refuse, and hang up, before it has read all of a request.
        let _ = stream.write_all(format!("{method} {target} HTTP/1.1\r\n{headers}{rest}\r\n\r\n{body}").as_bytes());
        let mut reply = Vec::new();
        let _ = stream.read_to_end(&mut reply);
        let reply = String::from_utf8(reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap_or(("HTTP/1.1 000", ""));
        Response { code: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    /// A call as the page makes it.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Response {
        self.send(method, &format!("/{}/api/{path}", self.token), &self.own_headers(), &body.to_string())
    }
}

impl Response {
    /// The body of a success.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
