use serde_json::{Value, json};

use crate::client::Client;
use crate::folder::{Folder, models};

const MODEL: &str = "\
// How long an answer may take.
const LIMIT = 5ms
component Echo {
  input  ping(n: int[0, 9])
  output pong(n: int[0, 9])
  clock  x
  var    last: int[0, 9]
  initial state Idle { /* 😀 */ ping?(n) { last := (n); x := 0 } -> Busy }
  state Busy { pong!(last) when x <= LIMIT -> Idle }
}
component User {
  input  pong(n: int[0, 9])
  initial state Idle { pong?(_) -> Idle }
}
";

/// The position at which `needle` first starts.
fn at(text: &str, needle: &str) -> Value {
    let before = &text[..text.find(needle).unwrap()];
    let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
    json!({ "line": before.matches('\n').count(), "character": column })
}

fn ask(client: &mut Client, method: &str, text: &str, needle: &str) -> Value {
    client
        .request(&format!("textDocument/{method}"), json!({ "position": at(text, needle) }))
        .unwrap()
}

fn rename(client: &mut Client, text: &str, needle: &str, new: &str) -> Result<Vec<Value>, String> {
    let parameters = json!({ "position": at(text, needle), "newName": new });
    let edit = client.request("textDocument/rename", parameters)?;
    Ok(starts(edit["changes"].as_object().unwrap().values().next().unwrap()))
}

fn starts(places: &Value) -> Vec<Value> {
    places.as_array().unwrap().iter().map(|place| place["range"]["start"].clone()).collect()
}

fn labels(items: Value) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().into()).collect()
}

#[test]
fn an_editing_session() {
    let mut client = Client::start("untitled:1");
    let wrong = MODEL.replace("last :=", "lost :=");
    let found = client.change(&wrong);
    assert_eq!(starts(&found), [at(&wrong, "lost")]);
    assert!(found[0]["message"].as_str().unwrap().contains("did you mean `last`?"), "{found}");
    assert_eq!(client.change(MODEL), json!([]));

    let places = |needles: &[&str]| needles.iter().map(|it| at(MODEL, it)).collect::<Vec<_>>();
    assert_eq!(starts(&ask(&mut client, "definition", MODEL, "Idle }")), places(&["Idle { /*"]));
    assert_eq!(starts(&ask(&mut client, "definition", MODEL, "n); x")), places(&["n) { last"]));
    assert_eq!(starts(&ask(&mut client, "references", MODEL, "pong!")).len(), 4);
    let hover = ask(&mut client, "hover", MODEL, "LIMIT ->");
    assert_eq!(
        hover["contents"]["value"],
        "    // How long an answer may take.\n    const LIMIT = 5ms\n"
    );
    assert_eq!(ask(&mut client, "hover", MODEL, "component"), Value::Null);

    assert_eq!(
        rename(&mut client, MODEL, "last:", "kept"),
        Ok(places(&["last:", "last :=", "last)"]))
    );
    for taken in ["x", "n", "LIMIT", "two words", "true", ""] {
        assert!(rename(&mut client, MODEL, "last:", taken).is_err(), "{taken}");
    }

    let typing = MODEL.replace("LIMIT -> Idle }", "LIMIT -> \n  }// here");
    assert_ne!(client.change(&typing), json!([]));
    assert_eq!(labels(ask(&mut client, "completion", &typing, "\n  }// here")), ["Busy", "Idle"]);
    let words = labels(ask(&mut client, "completion", &typing, "LIMIT ->"));
    assert!(["LIMIT", "last", "pong", "when"].iter().all(|word| words.contains(&word.to_string())));
    assert!(rename(&mut client, &typing, "last:", "kept").unwrap_err().contains("syntax errors"));
    assert_eq!(client.request("textDocument/formatting", json!({})), Ok(json!([])));

    client.change("const  A=1");
    assert_eq!(
        client.request("textDocument/formatting", json!({})).unwrap()[0]["newText"],
        "const A = 1\n"
    );
    let beyond = json!({ "position": { "line": 99, "character": 99 } });
    assert_eq!(client.request("textDocument/hover", beyond), Ok(Value::Null));
    assert!(client.request("textDocument/codeLens", json!({})).is_err());
    client.stop();
}

#[test]
fn imports_are_followed() {
    let folder = Folder::empty();
    folder.write("the parts.tio", MODEL);
    let mut client = Client::start(&format!("file://{}", folder.path("a%20b.tio").display()));
    let text = "import \"the parts.tio\" as Parts\nsystem S = Parts.Echo\n";
    assert_eq!(client.change(text), json!([]));
    let found = ask(&mut client, "definition", text, "Echo");
    assert_eq!(starts(&found), [at(MODEL, "Echo")]);
    assert!(found[0]["uri"].as_str().unwrap().ends_with("/the%20parts.tio"));
    assert_eq!(labels(ask(&mut client, "completion", text, "Echo")), ["Echo", "LIMIT", "User"]);
    folder.write("the parts.tio", "\nconst = 1");
    assert!(client.change(text)[0]["message"].as_str().unwrap().contains("the parts.tio:2"));
    client.stop();
}

#[test]
fn built_in_links_are_described() {
    let mut client = Client::start("untitled:1");
    let text = "import \"tioco:link\" as Net\nsystem S = Net.DataLink(bool, 1ms, 2ms, 1, false)\n";
    assert_eq!(client.change(text), json!([]));
    assert_eq!(labels(ask(&mut client, "completion", text, "DataLink")), ["DataLink", "Link"]);
    assert!(ask(&mut client, "hover", text, "DataLink").to_string().contains("T: type"));
    assert_eq!(ask(&mut client, "definition", text, "DataLink"), json!([]));
    client.stop();
}

#[test]
fn an_arrow_leads_to_what_can_stand_there() {
    let mut client = Client::start("untitled:1");
    let text = format!(
        "{MODEL}extern fn _odd(n: int) -> bool\n\
         purpose P for Echo {{ initial state S {{ pong!(1) -> accept }} }}"
    );
    assert_eq!(client.change(&text), json!([]));
    assert!(labels(ask(&mut client, "completion", &text, "bool")).contains(&"bool".into()));
    assert_eq!(labels(ask(&mut client, "completion", &text, "accept")), ["S", "accept", "reject"]);
    client.stop();
}

/// The exit status and the messages of a server that is given all of these at once.
fn session(folder: &Folder, messages: &[Value]) -> (Option<i32>, Vec<Value>) {
    let framed = |message: &Value| {
        let text = message.as_str().map_or_else(|| message.to_string(), Into::into);
        format!("Content-Length: {}\r\n\r\n{text}", text.len())
    };
    folder.write("in", &messages.iter().map(framed).collect::<String>());
    let (status, printed) = folder.shell("tioco lsp < in");
    let frames = printed.split("Content-Length: ").skip(1);
    let body = |frame: &str| frame.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
    (status, frames.map(body).collect())
}

fn open(uri: &str, text: &str) -> Value {
    json!({ "method": "textDocument/didOpen", "params": { "textDocument": { "uri": uri, "text": text } } })
}

fn request(id: i32, method: &str, params: Value) -> Value {
    json!({ "id": id, "method": method, "params": params })
}

#[test]
fn each_misuse_of_the_protocol_gets_its_code() {
    let (folder, exit) = (Folder::empty(), json!({ "method": "exit" }));
    let file = json!({ "textDocument": { "uri": "a" } });
    let slow: String = (0..10_000).map(|n| format!("const A{n} = {n}\n")).collect();
    let (status, answers) = session(
        &folder,
        &[
            request(1, "shutdown", Value::Null),
            request(2, "initialize", json!({ "capabilities": {} })),
            request(3, "initialize", json!({})),
            "{ not JSON".into(),
            open("a", &slow),
            request(4, "$/unknown", json!({})),
            request(5, "textDocument/hover", file.clone()),
            request(6, "textDocument/formatting", file.clone()),
            json!({ "method": "$/cancelRequest", "params": { "id": 6 } }),
            request(7, "shutdown", Value::Null),
            request(8, "textDocument/formatting", file),
            open("b", ""),
            exit.clone(),
        ],
    );
    let responses = answers.iter().filter(|answer| answer["method"].is_null());
    let codes: Value = responses.map(|it| json!([it["id"], it["error"]["code"]])).collect();
    let expected = json!([
        [1, -32002],
        [2, null],
        [3, -32600],
        [null, -32700],
        [4, -32601],
        [5, -32602],
        [6, -32800],
        [7, null],
        [8, -32600]
    ]);
    assert_eq!((status, codes, answers.len()), (Some(0), expected, 10));
    assert_eq!(session(&folder, &[request(1, "initialize", json!({})), exit]).0, Some(1));
}

#[test]
fn every_line_end_and_every_spelling_of_a_file_is_read() {
    let folder = Folder::empty();
    folder.write("é.tio", "const B = 1");
    let path = folder.path("a.tio").display().to_string();
    for (scheme, end) in [("file://", "\n"), ("file://localhost", "\r\n"), ("file:", "\r")] {
        let text = format!("import \"é.tio\" as P{end}/* é😀 */ const A = P.B + ü");
        let messages =
            [request(1, "initialize", json!({})), open(&format!("{scheme}{path}"), &text)];
        let found = &session(&folder, &messages).1[1]["params"]["diagnostics"];
        assert_eq!(starts(found), [json!({ "line": 1, "character": 26 })], "{found}");
    }
}

/// The compiler would miss a declaration if the index missed one of its uses, or gave it another's.
#[test]
fn every_name_can_be_renamed() {
    use tioco_lang::{Index, NoImports, compile};
    use tioco_model::Source;
    for text in models() {
        let index = Index::of(&Source::new("m.tio", &text));
        let mut renamed = text.clone();
        for mention in index.mentions.iter().rev() {
            if index.mentions_of(mention.symbol).any(|it| it.declares) {
                renamed.replace_range(mention.at.clone(), &format!("name{}", mention.symbol));
            }
        }
        assert!(renamed.matches("name").count() > 10);
        let diagnostics = compile(&Source::new("m.tio", &renamed), &mut NoImports).1;
        assert!(!diagnostics.iter().any(|it| it.is_error()), "{diagnostics:?}\n{renamed}");
    }
}

#[test]
#[ignore = "needs Node.js, and `npm ci`"]
fn the_grammar_colours_a_model() {
    let status = std::process::Command::new("node").arg("tests/tools/grammar.mjs").status();
    assert!(status.unwrap().success());
}
