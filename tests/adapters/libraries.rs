//! The Python and C libraries in `adapters/`.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::harness::{Folder, Run, alone};

const LAMP: &str = include_str!("../../examples/lamp/lamp.tio");
const LAMP_PY: &str = include_str!("../../examples/lamp/lamp.py");
const LAMP_C: &str = include_str!("../../examples/lamp/lamp.c");

/// Puts the program into the folder, and gives its command.
type Build = fn(&Folder, &str) -> Vec<String>;

fn python(folder: &Folder, source: &str) -> Vec<String> {
    fs::copy("adapters/python/tioco.py", folder.path("tioco.py")).unwrap();
    folder.write("main.py", source);
    vec!["python3".into(), folder.path("main.py").display().to_string()]
}

fn c(folder: &Folder, source: &str) -> Vec<String> {
    folder.write("main.c", source);
    let mut compiler = Command::new("cc");
    compiler.args(["-fsanitize=undefined", "-fno-sanitize-recover", "-Iadapters/c", "-o"]);
    assert!(
        compiler.args([folder.path("main"), folder.path("main.c")]).status().unwrap().success()
    );
    vec![folder.path("main").display().to_string()]
}

fn test(folder: &Folder, command: &[String], options: &str) -> Run {
    let mut words: Vec<&str> = command.iter().map(String::as_str).collect();
    words.extend(options.contains("virtual").then_some("--virtual"));
    folder.run(&format!("test m.tio --seed 1 {options}"), &words)
}

/// What the program prints in virtual time for these lines.
fn answers(build: Build, source: &str, lines: &str) -> String {
    let folder = Folder::new("");
    let words = build(&folder, source);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg("--virtual").stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    Run::of(child).ends(0, &[]).stdout
}

fn judges_the_lamp(build: Build, source: &str, (right, wrong): (&str, &str)) {
    let folder = Folder::new(LAMP);
    let options = "--time virtual --steps 400 --require-cover edges --no-shrink";
    test(&folder, &build(&folder, source), options).ends(0, &[]);
    test(&folder, &build(&folder, &source.replace(right, wrong)), options)
        .ends(1, &["`off`", "too early"]);

    let lines = "@next\npress 600\n@next\n@wait 5\n@wait 5\n@next\n\n@wait 599999999995\n\
                 @wait 0\n@wait 900000000\n@next\n";
    let expected = "@never\n@in 0\n@at 0 on\n@idle\n@in 599999999995\n@at 599999999995 blink\n\
                    @idle\n@at 100000000 off\n@never\n";
    assert_eq!(answers(build, source, lines), expected);
}

#[test]
#[ignore = "needs python3"]
fn python_in_virtual_time() {
    judges_the_lamp(python, LAMP_PY, ("0.1", "0.099999999"));
}

#[test]
#[ignore = "needs cc"]
fn c_in_virtual_time() {
    judges_the_lamp(c, LAMP_C, ("100 * TIOCO_MS", "100 * TIOCO_MS - 1"));
}

#[test]
#[ignore = "needs python3 and cc"]
fn both_on_the_wall_clock() {
    let _alone = alone();
    let model = LAMP
        .replace("int[1, 600]", "int[1, 1]")
        .replace("press?(n) { hold := n; x := 0 }       -> Lit\n", "")
        .replace("press?(n) { hold := n; x := 0 } -> Lit\n", "");
    std::thread::scope(|scope| {
        for (build, source) in [(python as Build, LAMP_PY), (c, LAMP_C)] {
            for (source, status) in [(source.into(), 0), (source.replace("blink", "off"), 1)] {
                let folder = Folder::new(&model);
                let command = build(&folder, &source);
                scope.spawn(move || {
                    test(&folder, &command, "--steps 5 --latency 150ms --no-shrink")
                        .ends(status, &["`off`"][..status as usize]);
                });
            }
        }
    });
}

#[test]
#[ignore = "needs python3"]
fn python_reads_and_writes_every_kind_of_value() {
    let source = r#"
import dataclasses, datetime, enum, tioco
Why = enum.Enum("Why", "Late")
Point = dataclasses.make_dataclass("Point", ["x"])
async def main():
    name, args = await tioco.receive()
    print("no output")
    tioco.emit(name, *args)
    tioco.emit("more", Why.Late, datetime.timedelta(milliseconds=250), {1}, Point(2))
tioco.run(main())
"#;
    let values = r#"true null -4 0.25 "a \"b" [1, 2] {"x": "}"}"#;
    assert_eq!(
        answers(python, source, &format!("say[1, 2] NaN nullable {values}\n@wait 1\n@wait 1\n")),
        format!(
            "@at 0 say[1, 2] \"NaN\" \"nullable\" {values}\n@at 0 more \"Late\" 0.25 [1] {{\"x\": 2}}\n"
        )
    );
}

#[test]
#[ignore = "needs python3"]
fn python_timeouts_are_exact_and_threads_take_no_time() {
    let source = r#"
import asyncio, time, tioco
async def main():
    await asyncio.sleep(86400 * 365)
    await asyncio.to_thread(time.sleep, 0.05)
    try:
        await asyncio.wait_for(tioco.receive(), 0.000000007)
    except asyncio.TimeoutError:
        for n in range(3):
            asyncio.get_running_loop().call_later(1, tioco.emit, "rang", n)
    loop = asyncio.get_running_loop()
    loop.call_at(loop.time() + 1.3, tioco.emit, "last")
    await asyncio.sleep(float("inf"))
tioco.run(main())
"#;
    assert_eq!(
        answers(python, source, &"@wait 99000000000000000\n".repeat(5)),
        "@at 31536001000000007 rang 0\n@at 0 rang 1\n@at 0 rang 2\n@at 300000000 last\n@idle\n"
    );
}

#[test]
#[ignore = "needs cc"]
fn c_splits_values_and_hands_over_its_last_outputs() {
    let source = r#"
#include "tioco.h"
int main(int argc, char **argv) {
    static struct tioco t;
    tioco_open(&t, argc, argv);
    tioco_receive(&t, TIOCO_NEVER);
    for (int i = 0; i < t.arg_count; i++) tioco_emit(&t, "%s %s", t.name, t.args[i]);
    tioco_close(&t);
}"#;
    let values = ["-4", r#""a \" ]b""#, r#"{"x": [1, "} "]}"#];
    let lines = format!("say[1, 2]  {}\r\n{}", values.join(" "), "@wait 9\n".repeat(3));
    let expected = values.map(|value| format!("@at 0 say[1, 2] {value}\n")).concat();
    assert_eq!(answers(c, source, &lines), expected);
}
