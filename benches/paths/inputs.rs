//! Models and logs of any size. Size 10 is what a user usually brings.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

pub fn write_all(folder: &Path, size: usize, binary: &str) {
    let write = |name: &str, text: String| {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    };
    write("modem.tio", modem(2 * size, "30ms"));
    write("slow.tio", modem(2 * size, "30ms").replace("x <= 80ms", "x == 90ms"));
    write("quick.tio", modem(2 * size, "20ms"));
    write("modem.satel", modem_intentions(size));
    write("ring/ring.tio", ring(size + 1));
    write(
        "ring/tioco.toml",
        format!(
            "[system]\nmodel = 'ring.tio:Ring'\n[test]\ntime = 'virtual'\nsteps = 200\nseed = 1\n\
         [components.Node]\nsources = ['ring.tio']\n\
         command = [{binary:?}, 'simulate', 'ring.tio:Node({{i}})', '--time=virtual']"
        ),
    );
    write("a.dot", machine(10 * size, "a"));
    write("b.dot", machine(10 * size, "b"));
    write("ecdar/Components/Quick.json", ecdar("Quick", 6 * size, 3));
    write("ecdar/Components/Slow.json", ecdar("Slow", 6 * size, 5));
    write("tank.coopn", tank(3 * size));
    write("tank.satel", tank_intentions(3 * size));
    write("lamp.xml", lamp());
    let preamble = format!(
        "input press(); output level(brightness); precision 1000; timeout {};\n",
        4000 * size
    );
    write(
        "lamp.trn",
        preamble
            + &each(1000 * size, |n| {
                format!("input press(); delay 1.0; output level({}); delay 2.0;\n", (n + 1) % 4)
            }),
    );
    write("inputs.txt", each(1000 * size, |n| format!("dial {}\n@wait 1000000000\n", n % 500)));
    write("editor.txt", editing(&modem(2 * size, "30ms")));
    write_logs(folder, 10_000 * size);
}

/// Three states and six edges for each mode.
fn modem(modes: usize, answer: &str) -> String {
    let mode = |n| {
        let (next, start) = ((n + 1) % modes, if n == 0 { "initial " } else { "" });
        let far = (7 * n + 3) % modes;
        format!(
            "  {start}state Mode{n} {{
    dial?(c) when c < 500 {{ level := c; x := 0 }} -> Busy{n}
    dial?(c) when c >= 500 -> Mode{far}
    poll? {{ x := 0 }} -> Asked{n}
  }}
  state Busy{n} {{
    status!(level) when 1ms <= x <= {answer} -> Mode{next}
  }}
  state Asked{n} {{
    mode!({n}) when level < 250 && x <= 80ms -> Mode{n}
    weak! when level >= 250 && x <= 40ms -> Mode{n}
  }}\n"
        )
    };
    format!(
        "component Modem {{
  input  dial(code: int[0, 999]), poll
  output status(level: int[0, 499]), mode(n: int[0, {modes}]), weak
  clock  x
  var    level: int[0, 499]\n\n{}}}\n",
        each(modes, mode)
    )
}

fn modem_intentions(size: usize) -> String {
    format!(
        "TestIntentionSet Calls Focus Modem; Interface Intentions calls; Body Axioms
         T in calls;
         uniformity(c) | f in calls, nbEvents(f) < {size} => f . <dial(c) with status(c)> in calls;
         Variables c : integer; f : primitiveHML; End Calls;"
    )
}

/// A token that goes round.
fn ring(nodes: usize) -> String {
    format!(
        "component Node(i: int[0, {last}]) {{
          input  token[i]
          output token[(i + 1) % {nodes}], turn[i]
          clock  x
          var    holds: bool = i == 0
          initial state Idle {{
            token[i]? when !holds {{ holds := true; x := 0 }} -> Idle
            turn[i]! when holds && 1ms <= x <= 5ms {{ x := 0 }} -> Done
          }}
          state Done {{ token[(i + 1) % {nodes}]! when 1ms <= x <= 2ms {{ holds := false }} -> Idle }}
        }}
        system Ring = for i: int[0, {last}] {{ Node(i) }}",
        last = nodes - 1
    )
}

fn machine(states: usize, name: &str) -> String {
    let edge = |n: usize| {
        let (state, input) = (n / 4, n % 4);
        let target = (state * (2 * input + 1) + input + 1) % states;
        let output = (state * state / 3 + input * state / 5) % 6;
        format!("{name}{state} -> {name}{target} [label=\"i{input} / o{output}\"];\n")
    };
    format!("digraph {name} {{\n__start0 -> {name}0;\n{}}}\n", each(4 * states, edge))
}

fn ecdar(name: &str, states: usize, bound: u32) -> String {
    let location = |n: usize| {
        let kind = if n == 0 { "INITIAL" } else { "NORMAL" };
        let invariant = if n % 2 == 1 { format!("x <= {bound}") } else { String::new() };
        json!({ "id": format!("L{n}"), "type": kind, "invariant": invariant })
    };
    let edge = |n: usize| {
        let (status, sync) = [("INPUT", "ask"), ("OUTPUT", "tell")][n % 2];
        let [source, target] = [n, (n + 1) % states].map(|n| format!("L{n}"));
        json!({ "sourceLocation": source, "targetLocation": target, "status": status, "sync": sync, "update": "x = 0" })
    };
    let (locations, edges): (Vec<_>, Vec<_>) = (0..states).map(|n| (location(n), edge(n))).unzip();
    json!({ "name": name, "declarations": "clock x;", "locations": locations, "edges": edges })
        .to_string()
}

fn tank(capacity: usize) -> String {
    format!(
        "Class Tank; Interface Use Naturals; Type tank; Gates full; Methods fill; drain;
         Body Place level _ : natural; Initial level 0; Axioms
           (n < {capacity}) = true => fill :: level n -> level n + 1;
           fill With full :: level {capacity} -> level {capacity};
           drain :: level succ n -> level n;
         Where n : natural; End Tank;
         Context Plant; Interface Use Tank; Gates full; Methods fill; drain;
         Body Objects t : tank; Axioms fill With t.fill; drain With t.drain; t.full With full;
         End Plant;"
    )
}

fn tank_intentions(length: usize) -> String {
    format!(
        "TestIntentionSet Filling Focus Plant; Interface Intentions fills; Body Axioms
         T in fills;
         f in fills, nbEvents(f) < {length} => f . <fill> in fills;
         Variables f : primitiveHML; End Filling;"
    )
}

fn lamp() -> String {
    let mut blocks = include_str!("../../docs/uppaal.md").split("```");
    blocks.find_map(|block| block.strip_prefix("xml")).unwrap().into()
}

/// An editor that opens a model and leaves.
fn editing(text: &str) -> String {
    let file = json!({ "uri": "untitled:m", "languageId": "tio", "version": 0, "text": text });
    let messages = [
        json!({ "id": 1, "method": "initialize", "params": { "capabilities": {} } }),
        json!({ "method": "initialized", "params": {} }),
        json!({ "method": "textDocument/didOpen", "params": { "textDocument": file } }),
        json!({ "id": 2, "method": "shutdown" }),
        json!({ "method": "exit" }),
    ];
    let framed = |body: String| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    messages.map(|message| framed(message.to_string())).concat()
}

/// The same run of the modem, as a program and as a spreadsheet would save it.
fn write_logs(folder: &Path, events: usize) {
    let create = |name| BufWriter::new(File::create(folder.join(name)).unwrap());
    let [mut lines, mut rows, mut sheet] = ["log.jsonl", "log.csv", "sheet.csv"].map(create);
    writeln!(rows, "time,action,args,unit").unwrap();
    write!(sheet, "\u{feff}Modem 7\r\n\r\nTime;Action;Args\r\n").unwrap();
    for n in 0..events {
        let (action, value, unit) =
            (["dial", "status"][n % 2], n / 2 % 500, n / 2 % (events / 100));
        let (seconds, thousandths) = (n / 500, n % 500 * 2);
        let time = format!("{seconds}.{thousandths:03}");
        writeln!(lines, r#"{{"t":{time},"action":"{action}","args":[{value}]}}"#).unwrap();
        writeln!(rows, "{time},{action},{value},u{unit}").unwrap();
        let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        let date = format!("2026-03-01 {hours:02}:{minutes:02}:{seconds:02},{thousandths:03}");
        write!(sheet, "{date};{action};{value}\r\n").unwrap();
    }
}
