//! Mealy machines that a `.tio` file imports and combines.

use tioco::ModelFile;
use tioco_formats::{read_dot, write_dot};
use tioco_lang::{Imported, Importer, compile};
use tioco_model::mealy::{self, Mealy};
use tioco_model::{Diagnostic, Source};

fn machine(name: &str) -> Mealy {
    let (input, output) = if name == "a" { ("i", "m") } else { ("m", "o") };
    let edges = format!(
        "__start0 -> s; s -> t [label=\"{input}/{output}\"]; t -> s [label=\"{input}/{output}\"]"
    );
    read_dot(&Source::new(format!("{name}.dot"), format!("digraph {{ {edges} }}"))).unwrap()
}

struct Machines;

impl Importer for Machines {
    fn import(&mut self, _: &Source, path: &str) -> Result<Imported, Diagnostic> {
        Ok(Imported::Mealy(Box::new(machine(path))))
    }
}

#[test]
fn each_operator_gives_the_librarys_machine() {
    let text =
        "import \"a\" as A import \"b\" as B system S = A || B component T { initial state S {} }";
    let module = compile(&Source::new("test.tio", text), &mut Machines).0;
    let parts = [&machine("a"), &machine("b")];
    for (system, expected) in [
        (None, mealy::parallel(&parts)),
        (Some("cascade(A, B)"), mealy::cascade(&parts)),
        (Some("synchronous(A, B)"), mealy::synchronous(&parts)),
        (Some("cartesian(A, B)"), mealy::cartesian(&parts)),
        (Some("concurrent(A, B)"), mealy::concurrent(&parts)),
        (Some("project(S, B)"), mealy::project(&parts, 1)),
    ] {
        let (built, mut expected) =
            (module.mealy_machine(system).unwrap().unwrap(), expected.unwrap());
        expected.name.clone_from(&built.name);
        assert_eq!(write_dot(&built), write_dot(&expected));
    }
    assert!(module.mealy_machine(Some("S || T")).is_none());
    assert_eq!(module.select(Some("S || T")).unwrap().processes.len(), 2);
    assert!(
        module.select(Some("cascade(A, T)")).unwrap_err().message.contains("only Mealy machines")
    );
}

#[test]
fn a_system_of_machines_is_opened_as_one() {
    let mut file = ModelFile::open("examples/mealy/systems.tio:Built").unwrap();
    let interface = tioco::Interface { reply_timeout: Some(5), ..Default::default() };
    let network = file.sides(&interface).unwrap().0;
    assert!(
        network.visible_action("refund").is_some() && network.visible_action("makeC").is_none()
    );
}
