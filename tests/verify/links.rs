//! The library's links.

use crate::harness::Folder;
use crate::project::{SERVICE, edit, project};

fn monitor(link: &str, log: &str, status: i32) {
    let folder = Folder::new(&format!("import \"tioco:link\" as Net\nsystem Whole = Net.{link}"));
    folder.write("log.csv", &format!("time,action,args\n{}\n", log.replace("; ", "\n")));
    folder.run("monitor m.tio log.csv", &[]).ends(status, &[]);
}

#[test]
fn a_link_keeps_order_delay_and_capacity() {
    let link = "DataLink(int[0, 9], 1s, 3s, 2, false)";
    monitor(link, "0,send,1; 2,send,2; 3,deliver,1; 3,send,3; 3,deliver,2; 6,deliver,3; 9,,", 0);
    monitor(link, "0,send,1; 0,send,2; 2,deliver,2", 1);
    monitor(link, "0,send,1; 2,send,2; 2.5,deliver,1; 2.9,deliver,2", 1);
    monitor(link, "0,send,1; 2,send,2; 3,deliver,1; 5.1,,", 1);
    monitor(link, "0,send,1; 0,send,2; 0,send,3", 3);
    monitor("Link(1s, 3s, 2, false)", "0,send,; 2,send,; 3,deliver,; 5,deliver,; 9,,", 0);
    monitor("Link(1s, 3s, 2, false)", "0,send,; 2,send,; 3,deliver,; 9,,", 1);
}

#[test]
fn a_lossy_link_may_drop_but_not_invent() {
    let link = "DataLink(bool, 0, 3s, 2, true)";
    monitor(link, "0,send,true; 1,send,false; 4,deliver,false; 9,,", 0);
    monitor(link, "0,send,true; 1,deliver,false", 1);
    monitor(link, "0,send,true; 4,deliver,true", 1);
}

#[test]
fn a_link_is_an_assumption_that_the_proofs_take_in() {
    let linked = "rename(Front, double -> sent) || Back || \
                  rename(Net.DataLink(int[0, 9], 0, 100ms, 1, false), send -> sent, deliver -> double)";
    let model = SERVICE.replace("Front || Back", linked) + "import \"tioco:link\" as Net";
    let folder = project(&model, &["Front", "Back"]);
    let assumed =
        "assumed the link from `sent` to `double`: takes 0s to 100ms, holds 1, loses none";
    folder.run("verify --integrate", &[]).ends(0, &[assumed]);
    edit(&folder, "tioco.toml", "[system]", "[system]\nspec = 'Promise'");
    folder.run("verify", &[]).ends(1, &["failed  Whole refines Promise"]);
    edit(&folder, "m.tio", "tioco:link", "tioco:lnk");
    folder.run("verify", &[]).ends(2, &["the library has no `tioco:lnk`"]);
}
