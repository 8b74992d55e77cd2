//! TChecker's format.

use tioco_formats::tck;
use tioco_model::{Diagnostic, Network, Query, Source};

use crate::naive::Explorer;

const HEAD: &str = "system:s\nevent:a\nevent:b\nint:1:-9:99:0:n\nint:3:0:9:1:v\nclock:2:x
    process:P\nlocation:P:p{initial:}\nlocation:P:q{labels: done, P.end}\n";
const SECOND: &str = "process:Q\nlocation:Q:p{initial:}\nlocation:Q:q{labels:other}\n";

fn read(text: &str) -> Result<Network, Diagnostic> {
    tck::read(&Source::new("model.tck", text)).map_err(|mut errors| errors.remove(0))
}

fn reaches(rest: &str, condition: &str) -> Result<bool, String> {
    let network = read(&format!("{HEAD}{rest}")).unwrap();
    let query = tck::query(&network, &Source::new("query", format!("E<> {condition}"))).unwrap();
    let Query::Possibly(formula) = query else { unreachable!() };
    Explorer::new(&network).reaches(&formula)
}

#[test]
fn statements_run() {
    for (code, condition) in [
        ("do: n=1; nop; n=n--2; : do: v[n-1]=5", "n == 3 && v[2] == 5 && v[0] == 1"),
        ("do: local i; local t[2]; while i<3 do t[i%2]=t[i%2]+i+1; i=i+1 end; n=t[0]", "n == 4"),
        ("do: if n==0 && v[1] then n=(if !n==1 then 7 else 8) else n=1 end", "n == 7"),
        ("provided: 1<x[0]<2 : provided: n[0]==0 : do: x[1]=1+x[0]", "x[1] - x[0] == 1"),
    ] {
        assert_eq!(
            reaches(
                &format!("edge:P:p:q:a{{{code}}}"),
                &format!("done && P.end && P.q && {condition}")
            ),
            Ok(true),
            "{code}"
        );
    }
    assert_eq!(reaches("edge:P:p:q:a{provided: 1<x[0]<2}", "done && x[0] <= 1"), Ok(false));
    assert_eq!(
        reaches("edge:P:p:q:a{do: v[0]=10}", "done"),
        Err("an element of `v` is 10, outside 0 to 9".into())
    );
}

#[test]
fn only_sync_lines_synchronise() {
    let edges = format!("{SECOND}edge:P:p:q:a{{do:n=n*2}}\nedge:Q:p:q:a{{do:n=n+1}}\n");
    assert_eq!(reaches(&edges, "done && !other"), Ok(true));
    assert_eq!(reaches(&format!("{edges}sync:Q@a:P@a"), "done != other"), Ok(false));
    assert_eq!(reaches(&format!("{edges}sync:Q@a:P@a"), "n == 2"), Ok(true));
    assert_eq!(reaches(&format!("{edges}sync:P@a:Q@a"), "n == 2"), Ok(false));
    assert_eq!(reaches(&format!("{edges}sync:P@a:Q@a?"), "done && !other"), Ok(false));
    assert_eq!(reaches(&format!("{edges}sync:P@b?:Q@a?"), "other && !done"), Ok(true));
}

#[test]
fn layout_is_free() {
    let text = "\u{feff}# a model\r\n\r\nsystem : s # named\r\nprocess:P\r\nlocation:P:p { initial: :\r\n urgent: } # here\r\nlocation:P:q{ }";
    assert_eq!(read(text).unwrap().processes[0].locations.len(), 2);
}

#[test]
fn mistakes_are_named() {
    for (line, expected) in [
        (
            "location:P:r{invarient: x[0]<1}",
            "`location` has no attribute `invarient` (did you mean `invariant`?)",
        ),
        ("location:P:r{initial}", "expected `key: value` pairs with `:` between them"),
        ("location:P:r{initial:", "this `{` is never closed"),
        ("location:P:p", "`p` is declared twice"),
        ("edge:P:p:z:a", "there is no location `z`"),
        ("edge:P:p:q:z", "there is no event `z`"),
        ("edge:P:p:q", "expected `edge:process:source:target:event`"),
        ("edge:P:p:q:a{do: n==1}", "expected `=`, found `==`"),
        ("sync:P@a:P@b", "`P` takes part twice"),
        ("int:1:0:1:2:m", "2 is outside 0 to 1"),
        ("process:R", "`R` has no initial location"),
        ("# Written by tioco, format 2", "this version of tioco reads only format 1"),
    ] {
        assert_eq!(
            read(&format!("{HEAD}{line}")).unwrap_err().to_string(),
            format!("model.tck:10: {expected}")
        );
    }
    let error = tck::query(&read(HEAD).unwrap(), &Source::new("query", "E<> dome")).unwrap_err();
    assert_eq!(error.to_string(), "query:1: `dome` is not declared (did you mean `done`?)");
}
