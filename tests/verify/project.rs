//! Writing projects for the tests.

use serde_json::Value;

use crate::harness::{Folder, TIOCO};

/// A question is passed to the back, and the answer to the front again.
pub const SERVICE: &str = "
component Front {
  input  ask(n: int[0, 9]), doubled(n: int[0, 18])
  output double(n: int[0, 9]), answer(n: int[0, 18])
  clock  x
  var    held: int[0, 18]
  initial state Idle { ask?(n) { held := n; x := 0 } -> Passing }
  state Passing { double!(held) when x <= 1s -> Waiting }
  state Waiting { doubled?(n) { held := n; x := 0 } -> Answering }
  state Answering { answer!(held) when x <= 1s -> Idle }
}
component Back {
  input  double(n: int[0, 9])
  output doubled(n: int[0, 18])
  clock  y
  var    held: int[0, 9]
  initial state Idle { double?(n) { held := n; y := 0 } -> Busy }
  state Busy { doubled!(2 * held) when 1s <= y <= 2s -> Idle }
}
component Promise {
  input  ask(n: int[0, 9])
  output answer(n: int[0, 18])
  clock  t
  var    asked: int[0, 9]
  initial state Idle { ask?(n) { asked := n; t := 0 } -> Owing }
  state Owing { answer!(2 * asked) when t <= 4s -> Idle }
}
system Whole = Front || Back
";

pub const HEAD: &str =
    "[test]\ntime = 'virtual'\nsteps = 300\nseed = 1\n[system]\nmodel = 'm.tio:Whole'\n";

/// A program that behaves as `model`, in the file `source`.
pub fn program(name: &str, source: &str, model: &str) -> String {
    format!(
        "[components.'{name}']\nsources = ['{source}']\n\
         command = ['{TIOCO}', 'simulate', '{source}{model}', '--time', 'virtual', '--seed', '7']\n"
    )
}

/// Each of the components gets a copy of the model as its source, `NAME.tio`.
pub fn project(model: &str, components: &[&str]) -> Folder {
    let folder = Folder::new(model);
    let mut text = HEAD.to_string();
    for name in components {
        folder.write(&format!("{name}.tio"), model);
        text += &program(name, &format!("{name}.tio"), &format!(":{name}"));
    }
    folder.write("tioco.toml", &text);
    folder
}

pub fn service() -> Folder {
    let folder = project(SERVICE, &["Front", "Back"]);
    edit(&folder, "tioco.toml", "[system]", "[system]\nspec = 'Promise'");
    folder
}

#[track_caller]
pub fn edit(folder: &Folder, file: &str, old: &str, new: &str) {
    let text = folder.read(file);
    assert!(text.contains(old), "`{old}` is not in {file}");
    folder.write(file, &text.replace(old, new));
}

/// The components whose programs were run.
pub fn tested(result: &Value) -> Vec<&str> {
    let components = result["components"].as_object().unwrap().iter();
    let ran = components.filter(|(_, own)| own["cached"] == false && own.get("steps").is_some());
    ran.map(|(name, _)| name.as_str()).collect()
}

#[track_caller]
pub fn verify(folder: &Folder, status: i32) -> Value {
    folder.run("verify --json", &[]).ends(status, &[]).json()
}
