//! What a release has written still opens whole. A suite names edges by number, so this also holds
//! the order in which a model is lowered.

use crate::folder::{Folder, read};

#[test]
fn files_of_version_1_give_what_they_gave() {
    let folder = Folder::empty();
    for name in ["courier.tio", "suite.jsonl", "results.jsonl", "trace.jsonl"] {
        folder.write(name, &read(format!("tests/stored/1/{name}")));
    }
    let program = "tioco simulate courier.tio:Courier --time virtual --seed 1";
    let ran = ["at step 116, the program sent `frame 7 225`", "35 of 35 reached"];
    folder.expect(&format!("tioco run suite.jsonl --time virtual -- {program}"), 3, &ran);
    folder.expect("tioco report results.jsonl", 3, &ran);
    let judged = ["10 inputs, 8 outputs", "15 of 21 edges"];
    folder.expect("tioco monitor courier.tio:Courier trace.jsonl", 0, &judged);
}
