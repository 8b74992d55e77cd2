//! The language server. It keeps the texts of the open files, and reads imports from disk.

mod completion;
mod document;
mod inbox;
mod navigation;
mod rename;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::process::ExitCode;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use self::document::{Document, Position};
use self::inbox::Inbox;

#[derive(Default)]
struct Server {
    phase: Phase,
    /// What the editor can do with text documents.
    abilities: Value,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// Those whose diagnostics are out of date.
    stale: BTreeSet<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    New,
    Serving,
    ShutDown,
}

type Refusal = (ErrorCode, String);

/// What the requests and notifications that are served have among them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    text_document: Item,
    #[serde(default)]
    content_changes: Vec<Item>,
    position: Option<Position>,
    new_name: Option<String>,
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

/// It also gets the editor's abilities.
type Handler = fn(&Document, &Parameters, &Value) -> Result<Value, Refusal>;

fn handler(method: &str) -> Option<Handler> {
    Some(match method.strip_prefix("textDocument/")? {
        "definition" => |document, asked, _| Ok(document.definition(asked.offset(document)?)),
        "references" => |document, asked, _| {
            let with_declarations = asked.context["includeDeclaration"] != false;
            Ok(document.references(asked.offset(document)?, with_declarations))
        },
        "hover" => |document, asked, abilities| {
            let formats = abilities["hover"]["contentFormat"].as_array();
            let has_markdown = formats.is_some_and(|formats| formats.contains(&json!("markdown")));
            let format = if has_markdown { "markdown" } else { "plaintext" };
            Ok(document.hover(asked.offset(document)?, format))
        },
        "completion" => |document, asked, abilities| {
            let knows_all_kinds =
                abilities["completion"]["completionItemKind"]["valueSet"].is_array();
            Ok(document.completion(asked.offset(document)?, knows_all_kinds))
        },
        "rename" => |document, asked, _| {
            let name = asked.new_name.as_ref().ok_or_else(|| missing("newName"))?;
            let edit = document.rename(asked.offset(document)?, name.trim());
            edit.map_err(|reason| (ErrorCode::RequestFailed, reason))
        },
        "formatting" => |document, _, _| Ok(document.formatting()),
        _ => return None,
    })
}

impl Parameters {
    fn offset(&self, document: &Document) -> Result<usize, Refusal> {
        Ok(document.offset(self.position.ok_or_else(|| missing("position"))?))
    }
}

fn missing(field: &str) -> Refusal {
    (ErrorCode::InvalidParams, format!("missing field `{field}`"))
}

/// The status is 0 only if the editor asked for a shutdown first, as the protocol has it.
pub fn serve() -> io::Result<ExitCode> {
    let (mut server, mut inbox) = (Server::default(), Inbox::of_standard_input());
    while let Some(message) = inbox.next() {
        match message {
            Ok(Message::Request(Request { id, method, params })) => {
                let answer = match inbox.is_cancelled(&id) && method.starts_with("textDocument/") {
                    true => Err((ErrorCode::RequestCanceled, "the request was cancelled".into())),
                    false => server.answer(&method, params),
                };
                send(match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                })?;
            }
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) => server.note(notification),
            Ok(Message::Response(_)) => {}
            Err(_) => send_parse_error()?,
        }
        // While changes keep coming, checking each would only put the last one off.
        while server.phase == Phase::Serving
            && !inbox.has_change()
            && let Some(uri) = server.stale.pop_first()
        {
            let closed = || json!({ "uri": uri, "diagnostics": [] });
            let found = server.documents.get(&uri).map_or_else(closed, Document::diagnostics);
            send(Notification::new("textDocument/publishDiagnostics".into(), found))?;
        }
    }
    Ok(if server.phase == Phase::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

/// Its id is null, which a [`Response`] cannot hold.
fn send_parse_error() -> io::Result<()> {
    let error = json!({ "code": ErrorCode::ParseError as i32, "message": "this is no message" });
    let text = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    write!(io::stdout(), "Content-Length: {}\r\n\r\n{text}", text.len())?;
    io::stdout().flush()
}

fn description() -> Value {
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "renameProvider": true,
        "documentFormattingProvider": true,
    });
    let server = json!({ "name": "tioco", "version": env!("CARGO_PKG_VERSION") });
    json!({ "capabilities": capabilities, "serverInfo": server })
}

impl Server {
    fn answer(&mut self, method: &str, mut params: Value) -> Result<Value, Refusal> {
        match (self.phase, method) {
            (Phase::New, "initialize") => {
                let abilities = params.pointer_mut("/capabilities/textDocument");
                (self.phase, self.abilities) =
                    (Phase::Serving, abilities.map(Value::take).unwrap_or_default());
                Ok(description())
            }
            (Phase::New, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".into()))
            }
            (Phase::ShutDown, _) => {
                Err((ErrorCode::InvalidRequest, "the server has shut down".into()))
            }
            (_, "initialize") => Err((ErrorCode::InvalidRequest, "`initialize` comes once".into())),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            _ => {
                let unknown = || (ErrorCode::MethodNotFound, format!("`{method}` is not served"));
                let handle = handler(method).ok_or_else(unknown)?;
                let parameters: Parameters = serde_json::from_value(params)
                    .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
                let document = self.documents.get(&parameters.text_document.uri);
                let document =
                    document.ok_or((ErrorCode::InvalidParams, "the file is not open".into()))?;
                handle(document, &parameters, &self.abilities)
            }
        }
    }

    fn note(&mut self, Notification { method, params }: Notification) {
        let (Phase::Serving, Ok(mut parameters)) =
            (self.phase, serde_json::from_value::<Parameters>(params))
        else {
            return;
        };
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
