//! Values, logs and traces, as users write them.

use std::io::{BufReader, Read};
use std::sync::Arc;

use tioco_formats::{
    Alphabet, Content, Log, LogOptions, LogReader, MessageError, read_trace, record_to_json,
    write_trace,
};
use tioco_model::Direction::{Input, Output};
use tioco_model::{
    Action, EnumType, Network, Observed, Parameter, Record, RecordType, Source, Span, Symbols,
    Timing, Tolerance, Trace, Type,
};

fn network() -> Network {
    let span = Span::new(&Source::new("test", ""), 0..0);
    let card = Type::Int { lo: 1, hi: 99 };
    let variants = vec!["Expired".into(), "Unknown".into()];
    let reason = Type::Enum(Arc::new(EnumType { name: "Reason".into(), variants }));
    let fields = vec![
        ("why".into(), Type::Optional(reason.clone().into())),
        ("cards".into(), Type::Set(card.clone().into(), 3)),
        ("waits".into(), Type::Queue(Type::Duration.into(), 2)),
        ("flags".into(), Type::Array(Type::Bool.into(), 2)),
    ];
    let status = Type::Record(Arc::new(RecordType { name: "Status".into(), fields }));
    let mut network = Network::new("Door", &span);
    for (name, direction, types) in [
        ("badge", Input, vec![card]),
        ("open", Output, vec![]),
        ("refuse", Output, vec![reason]),
        ("reply[1]", Output, vec![Type::Text]),
        ("token", Output, vec![Type::Opaque("Token".into()), Type::Duration]),
        ("status", Output, vec![status]),
    ] {
        let parameters = types.into_iter().map(|ty| Parameter { name: "x".into(), ty }).collect();
        network.actions.push(Action {
            name: name.into(),
            direction,
            parameters,
            span: span.clone(),
        });
    }
    network
}

/// The entries of a log, briefly, or its error.
fn read_with(log: impl AsRef<[u8]>, options: &LogOptions) -> String {
    let (network, mut symbols) = (network(), Symbols::default());
    let mut all = || {
        let input = BufReader::with_capacity(5, log.as_ref());
        let mut reader = LogReader::new(input, "log", &network, options)?;
        let mut shown = Vec::new();
        while let Some(entry) = reader.next(&mut symbols)? {
            shown.push(match entry.content {
                Content::Record(record) => record_to_json(&record, &network, &symbols),
                Content::InputOutsideType { reason, .. } => format!("{}: {reason}", entry.line),
            });
        }
        Ok(shown.join("\n"))
    };
    all().unwrap_or_else(|error: tioco_formats::LogError| error.to_string())
}

fn read(log: impl AsRef<[u8]>) -> String {
    read_with(log, &LogOptions::default())
}

#[test]
fn lines_are_read_into_the_canonical_layout() {
    let (network, mut symbols) = (network(), Symbols::default());
    let alphabet = Alphabet::new(&network);
    for (typed, canonical) in [
        ("  badge   42.0 ", "badge 42"),
        (r#"refuse "Expired""#, "refuse Expired"),
        ("reply[1] ok", r#"reply[1] "ok""#),
        (r#"reply[1] "a \"b\"\n""#, r#"reply[1] "a \"b\"\n""#),
        ("token 123456789012345678901234 250ms", "token 123456789012345678901234 0.25"),
        (r#"token {"b": [1, "\u0041"], "a": null} 1"#, r#"token {"a":null,"b":[1,"A"]} 1"#),
        (r#"token "\u00001" 1"#, r#"token "\u00001" 1"#),
        ("token 3f-a2 1e-9", r#"token "3f-a2" 0.000000001"#),
        (
            r#"status {"flags": [true, false], "cards": [9, 2, 9], "why": null, "waits": [0.5]}"#,
            r#"status {"why":null,"cards":[2,9],"waits":[0.5],"flags":[true,false]}"#,
        ),
    ] {
        let message = alphabet.parse_line(typed, &mut symbols).unwrap();
        let action = &network.actions[message.action];
        assert_eq!(message.values.len(), action.slots().len());
        assert_eq!(action.to_line(&message.values, &symbols), canonical);
        assert_eq!(alphabet.parse_line(canonical, &mut symbols), Ok(message));
    }
}

#[test]
fn the_kinds_of_bad_line_are_told_apart() {
    let alphabet = Alphabet::new(&network());
    let error = |line: &str| alphabet.parse_line(line, &mut Symbols::default()).unwrap_err();
    assert!(error("bagde 1").to_string().contains("did you mean `badge`?"));
    let deep = format!("token {}{} 1", "[".repeat(9999), "]".repeat(9999));
    for line in
        ["badge", "badge 1 2", "badge x", "reply[1] \"a", "status {}", "token a 1e-10", &deep]
    {
        assert!(matches!(error(line), MessageError::Malformed { .. }), "{line}");
    }
    for line in ["badge 0", "badge 1.5", "badge 1e99", "refuse Late", "token a -1"] {
        assert!(matches!(error(line), MessageError::OutsideType { .. }), "{line}");
    }
}

#[test]
fn logs_as_people_save_them_read_like_a_clean_one() {
    let clean = "{\"t\":0,\"action\":\"badge\",\"args\":[42]}\n\
                 {\"t\":1.25,\"action\":\"open\",\"args\":[]}\n{\"t\":2}";
    for log in [
        clean,
        "\u{feff}{\"args\": [42], \"t\": 0, \"action\": \"badge\", \"pid\": 7}\r\n\r\n\
         {\"t\": \"1.25\", \"action\": \"open\"}\r\n{\"t\": 2e0, \"action\": null}\r\n",
        "time,action,args\n0,badge,42\n1.25,open\n2,,",
        "\u{feff}Door log\r\n;;\r\nTIME;Action;Args\r\n0;badge;42\r\n;;\r\n\r\n1,25;open;\r\n2;;\r\n",
        "note\tTime (ms)\taction\targs\n\"a\nb\"\t0\tbadge\t42\n\t1250\topen\t\n\t2000\t\t\n",
        "timestamp, action\n1893456000.5, badge 42\n1893456001.75, open\n1893456002.5,\n",
        "time_ms,action\n1893456000500,badge 42\n1893456001750,open\n1893456002500,\n",
        "time,action\n2030-01-01T00:59:59+01:00,badge 42\n2030-01-01T00:00:00.25Z,open\n\
         2030-01-01 00:00:01Z,\n",
        "time;action\n2030-01-01 09:00:00;badge 42\n2030-01-01 09:00:01,25;open\n\
         2030-01-01 09:00:02\n",
        "time,action\n2030/01/31 23:59:59,BADGE 42\n2030/02/01 00:00:00.25,Open\n\
         2030/02/01 00:00:01\n",
        "time;action\n31.01.2030 23:59:59;badge 42\n1.2.2030 0:00:00,25;open\n\
         01.02.2030 00:00:01\n",
        "time,action\n31 Jan 2030 09:00:00,badge 42\n31 Jan 2030 09:00:01.25,open\n\
         31 Jan 2030 09:00:02\n",
        "time,action\n31/Jan/2030:09:00:00 +0100,badge 42\n31/Jan/2030:08:00:01.25 +0000,open\n\
         31/Jan/2030:08:00:02 +0000\n",
        "time,action\n2030-01-31 09:00:00 +0100,badge 42\n2030-01-31 09:00:01.25 +0100,open\n\
         2030-01-31 09:00:02 +0100\n",
        "time,action\n09:00:59.500,badge 42\n09:01:00.750,open\n09:01:01.500\n",
        "{\"t\":0,\"action\":\" Badge\",\"x\":\"42\",\"channel\":\"web\",\"until\":9}\n\
         {\"t\":1.25,\"action\":\"open\",\"channel\":3}\n{\"t\":2}",
    ] {
        assert_eq!(read(log), clean, "{log}");
    }
}

#[test]
fn faults_in_a_log_name_their_line_and_cause() {
    for (log, expected) in [
        ("{\"t\":2}\n\n{\"t\":1}\n", "log:3: time runs backwards"),
        ("{\"t\":1,\"action\":\"opne\"}\n", "log:1: `opne` is not an input or output"),
        ("{\"t\":1,\"acton\":\"open\"}\n", "log:1: the line has `acton`, but no `action`"),
        ("{\"t\":1}\n{\"t\":2,\"act", "log:2: the last line is cut short"),
        ("{\"t\":1,\"t\":2}\n", "`t` is given twice"),
        ("{\"t\":1893456000500}\n", "state its unit"),
        ("{\"t\":0,\"format\":\"tioco-trace\",\"version\":2}\n", "version 2 of the trace format"),
        ("[{\"t\":1}]\n", "no array around them"),
        ("when,what\n1,open\n", "log:1: `when,what` is neither"),
        ("time (days),action\n", "`days` is not a time unit"),
        ("time,action\r1,open\r", "bare CR"),
        ("time,action\r\n\r\n1,5,open\r\n", "log:3: the row has more cells"),
        ("time,action\n01/02/2030 10:00,open\n", "log:2: `01/02/2030 10:00` is not a time"),
        ("time,action\n01/02/30 10:00:00,open\n", "give its layout with `--time-format`"),
        ("time,action\n10:00:00,open\n11,open\n", "log:3: the time `11` is not written as"),
        ("time,action\n47496.375,\n47496.3750231481,\n", "log:3: `47496.3750231481` may be a"),
        ("time;action;args\n1;badge;2.000\n", "a decimal point or a thousands separator"),
        ("time,action,args\n1,refuse,EXPIRED\n", "\"args\":[\"Expired\"]"),
        ("time,action,args\n1,refuse,Exp", "log:2: the last line has no ending"),
        ("time,action,args\n1,reply[1],\"a\n2,open\n", "log:2: a quote is not closed"),
        ("time,action,args\n1,badge,100\n", "2: for `x` of `badge`, `100` is outside"),
        ("time,action,args\n1,refuse,Late\n", "\"misbehaviour\":\"gave a value outside"),
    ] {
        assert!(read(log).contains(expected), "{log}: {}", read(log));
    }
    assert!(read(b"\xff\xfet\0i\0").contains("UTF-16"));
    let endless = BufReader::new(std::io::repeat(b'x'));
    let error = LogReader::new(endless, "log", &network(), &LogOptions::default()).err();
    assert!(error.unwrap().message.contains("longer than the limit"));
}

#[test]
fn options_give_the_unit_and_what_to_ignore() {
    let options =
        LogOptions { ignore: vec!["debug".into()], time_unit: Some(1000), ..LogOptions::default() };
    let log = "time,action,args\n1.0005,debug[2],[[\n";
    assert_eq!(read_with(log, &options), r#"{"t":0.000001,"inexact":true}"#);
    assert!(read_with("time [s],action\n", &options).contains("another time unit"));
}

#[test]
fn a_layout_or_a_unit_settles_what_is_ambiguous() {
    let log = "time,action\n01/02/2030 10:00,\n02/02/2030 10:00,\n";
    for (layout, seconds) in [("%d/%m/%Y %H:%M", 86_400), ("%m/%d/%Y %H:%M", 31 * 86_400)] {
        let options = LogOptions { time_format: Some(layout.into()), ..LogOptions::default() };
        assert_eq!(read_with(log, &options), format!("{{\"t\":0}}\n{{\"t\":{seconds}}}"));
    }
    assert_eq!(read("time_s,action\n47496.375023,\n"), r#"{"t":47496.375023}"#);
    assert!(read("time,action\n1,\n47496.375023,\n").ends_with(r#"{"t":47496.375023}"#));
}

#[test]
fn a_record_is_given_before_more_is_read() {
    struct NotYet;
    impl Read for NotYet {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("read past a complete line");
        }
    }
    for (log, line) in [("{\"t\":1}\n", 1), ("time,action\r\n1,open\r\n", 2)] {
        let input = BufReader::new(log.as_bytes().chain(NotYet));
        let mut reader = LogReader::new(input, "-", &network(), &LogOptions::default()).unwrap();
        assert_eq!(reader.next(&mut Symbols::default()).unwrap().unwrap().line, line);
    }
}

#[test]
fn a_trace_keeps_everything() {
    let (network, mut symbols) = (network(), Symbols::default());
    let message = Alphabet::new(&network).parse_line("token [1] 2", &mut symbols).unwrap();
    let tolerance = Tolerance { latency: 15_000_000, resolution: 1, drift_ppm: 50 };
    let trace = Trace {
        timing: Timing { tolerance, start: (-15_000_001, 3) },
        records: vec![
            Record { heard: -7, until: 9, channel: 2, ..Record::at(5, Observed::Message(message)) },
            Record { inexact: true, ..Record::at(604_800_000_000_001, Observed::Silence) },
            Record::at(604_800_000_000_002, Observed::Misbehaviour("printed `\"`".into())),
        ],
    };
    let mut saved = Vec::new();
    write_trace(&mut saved, &network, &symbols, &trace, Some(u64::MAX)).unwrap();
    assert_eq!(read_trace(&saved[..], "trace", &network, &mut Symbols::default()), Ok(trace));
    let reader = LogReader::new(&saved[..], "trace", &network, &LogOptions::default()).unwrap();
    assert_eq!(reader.seed(), Some(u64::MAX));
}

#[test]
fn the_examples_in_the_manual_are_read() {
    let blocks = include_str!("../../../docs/logs.md").split("```").skip(1).step_by(2).take(3);
    let logs: Vec<_> = blocks.map(|block| read(block.split_once('\n').unwrap().1)).collect();
    assert_eq!(logs[0], logs[1]);
    assert!(logs[2].ends_with(r#""misbehaviour":"exited with status 3","heard":0.499}"#));
}
