//! How fast logs are parsed, from memory. The best of several rounds is shown.

use std::fmt::Write;
use std::hint::black_box;
use std::time::Instant;

use tioco_formats::{Log, LogOptions, LogReader};
use tioco_model::{Action, Direction, Network, Parameter, Source, Span, Symbols, Type};

const LINES: usize = 10_000;

fn main() {
    let span = Span::new(&Source::new("bench", ""), 0..0);
    let mut network = Network::new("Door", &span);
    let card = Parameter { name: "card".into(), ty: Type::Int { lo: 0, hi: 9999 } };
    for (name, direction, parameters) in
        [("badge", Direction::Input, vec![card]), ("open", Direction::Output, vec![])]
    {
        network.actions.push(Action {
            name: name.into(),
            direction,
            parameters,
            span: span.clone(),
        });
    }
    let (mut json, mut csv) = (String::new(), String::from("time,action,args\n"));
    for line in 0..LINES {
        let time = format!("{}.{:03}", line / 8, line % 8 * 125);
        let (action, args) =
            if line % 2 == 0 { ("badge", (line % 9999).to_string()) } else { ("open", "".into()) };
        writeln!(json, r#"{{"t": {time}, "action": "{action}", "args": [{args}]}}"#).unwrap();
        writeln!(csv, "{time},{action},{args}").unwrap();
    }
    for (format, text) in [("JSON Lines", json), ("CSV", csv)] {
        let round = |_| {
            let (start, mut symbols) = (Instant::now(), Symbols::default());
            let options = LogOptions::default();
            let mut reader = LogReader::new(text.as_bytes(), format, &network, &options).unwrap();
            while black_box(reader.next(&mut symbols).unwrap()).is_some() {}
            start.elapsed()
        };
        let best = (0..200).map(round).min().unwrap();
        println!("{format}: {:.1} million lines a second", LINES as f64 / best.as_secs_f64() / 1e6);
    }
}
