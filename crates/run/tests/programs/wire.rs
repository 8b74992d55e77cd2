use crate::{Tester, assert_has, refusal};

/// What `cat` makes of an input.
fn echo(settings: &str, input: &str) -> String {
    let mut tester = Tester::open(settings, &["cat"]).unwrap();
    tester.try_send(input).map_or_else(|error| error.to_string(), |_| tester.next())
}

#[test]
fn values_are_written_in_their_formats() {
    for (rule, input, expected) in [
        ("set = 'T {n:ms->s}'", "set 1250", "T 1.25"),
        ("set = 'T {n:s->ms}'", "set 10", "T 10000"),
        ("set = '{\"n\":{n}} {{n}'", "set 0", "{\"n\":0} {n}"),
        ("expire = 'T {d} {d:ms} {d:ns}'", "expire 0.1", "T 0.1 100 100000000"),
        ("'push[c]' = 'P {c} {n}'", "push[1] 4", "P 1 4"),
        ("say = 'S {text} {text:len} {text:json}'", "say né", "S né 3 \"né\""),
        ("say = 'S {text}'", r#"say """#, r#"S """#),
        ("say = 'S {text}'", r#"say "a\r\nQUIT""#, r#"S "a\r\nQUIT""#),
        ("say = 'S \"{text}\"'", r#"say "a\"b""#, r#"S "a\"b""#),
    ] {
        let settings = format!("outputs.said = '{{text:raw}}'\ninputs.{rule}");
        let expected = format!("said {}", serde_json::Value::from(expected));
        assert_eq!(echo(&settings, input), expected);
    }
    assert_has(echo("inputs.say = '{text:raw}'", r#"say "a\nb""#), "has a line break");
}

#[test]
fn a_text_survives_the_round_trip() {
    let settings = "line-ending = 'cr'\ninputs.say = '> {text} <'\noutputs.said = '> {text} <'";
    for text in ["", "a", "a <", "\"", "12", "null", "a\r\nb", " é\\"] {
        let json = serde_json::Value::from(text);
        assert_eq!(echo(settings, &format!("say {json}")), format!("said {json}"));
    }
}

#[test]
fn lines_are_read_by_their_patterns() {
    for (settings, printed, expected) in [
        ("outputs.took = 'in {d:ms} ms'", "in 1.5 ms", "took 0.0015"),
        ("outputs.'length[c]' = { regex = 'L(?<c>.) +(?<n>\\d+)' }", "L1   5", "length[1] 5"),
        ("outputs.'popped[0]' = { regex = 'P(?<n>\\d+)?' }", "P", "popped[0] null"),
        ("outputs.present = 'is {yes}'\nspellings.true = 'on'", "is on", "present true"),
        ("outputs = { said = '-{text}', ok = '-fine' }", "-fine", "ok"),
        ("outputs.said = '{text}'\nignore = \"# {_}\"", "# a\\nb", "said \"b\""),
        ("ignore = \"a\\nb\"", "a\\nb\\nok", "ok"),
        ("outputs.ok = \"a\\nb\"", "a\\nc", "printed `a\\nc`, which is not an output"),
        ("outputs.ok = '+OK'", "ok", "printed `ok`, which is not an output"),
        ("outputs.'length[0]' = '{n} {n}'", "1 2", "it gives `n` two values"),
        (
            "outputs = { said = ':{text}', took = ':{d}' }",
            ":1",
            "can be read as `said \\\"1\\\"` or",
        ),
    ] {
        let mut tester = Tester::shell(settings, &format!("printf -- '{printed}\\n'"));
        assert_has(tester.next(), expected);
    }
}

#[test]
fn a_reply_answers_the_oldest_open_input() {
    let settings = "spellings = { true = '1', false = '0' }\n\
                    outputs.applied = { match = ':{yes}', after = 'expire' }\n\
                    outputs.present = { match = ':{yes}', after = 'exists' }";
    let mut tester = Tester::shell(settings, "while read line; do echo :1; done");
    ["exists", "expire 1", "exists"].into_iter().for_each(|input| tester.send(input));
    let replies = [tester.next(), tester.next(), tester.next()];
    assert_eq!(replies, ["present true", "applied true", "present true"]);
    assert_has(Tester::shell(settings, "echo :1").next(), "not an output");
}

#[test]
fn mistakes_in_a_mapping_are_refused() {
    for (settings, expected) in [
        ("inputs.exist = 'E'", "`exist` is not an input (did you mean `exists`?)"),
        ("inputs.ok = 'E'", "`ok` is not an input"),
        ("inputs.say = 'S {txt}'", "did you mean `text`?"),
        ("inputs.set = 'S'", "no hole gives `n`"),
        ("inputs.set = 'S {n:ms}'", "`ms` is not a format for `n`"),
        ("inputs.'push[7]' = '{n}'", "`push[7]` is not an input"),
        ("inputs.'push[c]' = '{n}'", "`c` is in no hole, so it chooses the connection"),
        ("inputs.exists = { send = 'E', on = 'b' }", "`b` is not among `connections`"),
        ("outputs.said = 'S {text:len}'", "no hole gives `text`"),
        ("outputs.ok = { regex = '(' }", "unclosed group"),
        ("outputs.ok = { match = 'x', after = 'sett' }", "did you mean `set`?"),
        ("spellings.ture = '1'", "did you mean `true`?"),
        ("spellings.true = 'false'\noutputs.present = '{yes}'", "both spelt"),
        ("ignore = '{x}'", "`x` is not a parameter"),
    ] {
        assert_has(refusal(settings, &["cat"]), expected);
    }
}
