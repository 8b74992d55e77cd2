//! The language server. It keeps the texts of the open files, and reads imports from disk.

mod completion;
mod document;
mod navigation;
mod rename;

use std::collections::{BTreeMap, BTreeSet};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tioco::Error;

use self::document::{Document, Position};

struct Server {
    connection: Connection,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// Those whose diagnostics are out of date.
    stale: BTreeSet<String>,
}

/// What the requests and notifications that are served have among them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    text_document: Item,
    #[serde(default)]
    content_changes: Vec<Item>,
    #[serde(default)]
    position: Position,
    #[serde(default)]
    new_name: String,
    #[serde(default)]
    context: Value,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    uri: String,
    version: Option<i64>,
    text: Option<String>,
}

type Handler = fn(&Document, usize, &Parameters) -> Result<Value, String>;

fn handler(method: &str) -> Option<Handler> {
    Some(match method.strip_prefix("textDocument/")? {
        "definition" => |document, at, _| Ok(document.definition(at)),
        "references" => |document, at, parameters| {
            Ok(document.references(at, parameters.context["includeDeclaration"] != false))
        },
        "hover" => |document, at, _| Ok(document.hover(at)),
        "completion" => |document, at, _| Ok(document.completion(at)),
        "rename" => |document, at, parameters| document.rename(at, parameters.new_name.trim()),
        "formatting" => |document, _, _| Ok(document.formatting()),
        _ => return None,
    })
}

pub fn serve() -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "renameProvider": true,
        "documentFormattingProvider": true,
    });
    connection.initialize(capabilities).map_err(Error::new)?;
    Server { connection, documents: BTreeMap::new(), stale: BTreeSet::new() }.run()?;
    threads.join().map_err(Error::new)
}

impl Server {
    fn run(mut self) -> Result<(), Error> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    if self.connection.handle_shutdown(&request).map_err(Error::new)? {
                        break;
                    }
                    self.send(self.answer(request))?;
                }
                Message::Notification(notification) => self.note(notification),
                Message::Response(_) => {}
            }
            // While changes keep coming, checking each would only put the last one off.
            while self.connection.receiver.is_empty()
                && let Some(uri) = self.stale.pop_first()
            {
                let closed = || json!({ "uri": uri, "diagnostics": [] });
                let found = self.documents.get(&uri).map_or_else(closed, Document::diagnostics);
                self.send(Notification::new("textDocument/publishDiagnostics".into(), found))?;
            }
        }
        Ok(())
    }

    fn send(&self, message: impl Into<Message>) -> Result<(), Error> {
        self.connection.sender.send(message.into()).map_err(Error::new)
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let answer = || {
            let unknown = || (ErrorCode::MethodNotFound, format!("`{method}` is not served"));
            let handle = handler(&method).ok_or_else(unknown)?;
            let parameters: Parameters = serde_json::from_value(params)
                .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
            let document = self.documents.get(&parameters.text_document.uri);
            let document =
                document.ok_or((ErrorCode::InvalidParams, "the file is not open".into()))?;
            handle(document, document.offset(parameters.position), &parameters)
                .map_err(|reason| (ErrorCode::RequestFailed, reason))
        };
        match answer() {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    fn note(&mut self, Notification { method, params }: Notification) {
        let Ok(mut parameters) = serde_json::from_value::<Parameters>(params) else { return };
        let Item { uri, version, text } = parameters.text_document;
        let changed = parameters.content_changes.pop().and_then(|change| change.text);
        match (method.as_str(), changed.or(text)) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.documents.insert(uri.clone(), Document::new(&uri, version, text));
            }
            ("textDocument/didClose", _) => _ = self.documents.remove(&uri),
            // Any of the others may import it.
            ("textDocument/didSave", _) => self.stale.extend(self.documents.keys().cloned()),
            _ => return,
        }
        self.stale.insert(uri);
    }
}
