//! An editor's end of a connection to `tioco lsp`.

use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    uri: String,
    version: i32,
}

impl Client {
    /// With one empty file open.
    pub fn start(uri: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tioco"));
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut client =
            Self { server, input, output: BufReader::new(output), uri: uri.into(), version: 0 };
        let answer = client.request("initialize", json!({ "capabilities": {} })).unwrap();
        assert_eq!(answer["capabilities"]["renameProvider"], true);
        client.notify("initialized", json!({}));
        let file = json!({ "uri": uri, "languageId": "tio", "version": 0, "text": "" });
        client.notify("textDocument/didOpen", json!({ "textDocument": file }));
        client
    }

    fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    fn receive(&mut self) -> Message {
        Message::read(&mut self.output).unwrap().expect("the server has ended")
    }

    pub fn request(&mut self, method: &str, mut parameters: Value) -> Result<Value, String> {
        parameters["textDocument"] = json!({ "uri": self.uri });
        let request = Request::new(1.into(), method.into(), parameters);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Replaces the text, and waits for its diagnostics.
    pub fn change(&mut self, text: &str) -> Value {
        self.version += 1;
        let file = json!({ "uri": self.uri, "version": self.version });
        let change = json!({ "textDocument": file, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", change);
        loop {
            if let Message::Notification(mut published) = self.receive()
                && published.params["version"] == self.version
            {
                return published.params["diagnostics"].take();
            }
        }
    }

    pub fn stop(mut self) {
        self.request("shutdown", json!({})).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}
