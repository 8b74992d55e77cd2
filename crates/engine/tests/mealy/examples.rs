use std::fs;

use tioco_engine::mealy::Relation::{Cioco, Equivalence};
use tioco_engine::mealy::{DEFAULT_LIMIT, Outcome, compare};
use tioco_formats::{read_dot, write_dot};
use tioco_model::Source;
use tioco_model::mealy::{Mealy, find_misfit, parallel};

use crate::brute::failure;

const MANUAL: &str = include_str!("../../../../docs/mealy.md");

fn example(name: &str) -> Mealy {
    let text = fs::read_to_string(format!("../../examples/mealy/{name}.dot")).unwrap();
    read_dot(&Source::new(format!("{name}.dot"), text)).unwrap()
}

#[test]
fn conforming_parts_refund_where_the_whole_may_not() {
    let [money, refunding, drink] = ["money", "money_refunding", "drink"].map(example);
    assert_eq!(failure(&refunding, &money, Cioco), None);
    let [implementation, specification] =
        [&refunding, &money].map(|it| parallel(&[it, &drink]).unwrap());
    let Outcome::Fails(found) = compare(&implementation, &specification, Cioco, DEFAULT_LIMIT)
    else {
        panic!("it should fail")
    };
    assert!(MANUAL.contains(&found.to_string()), "{found}");
    let misfit = find_misfit(&[&money, &drink]).unwrap().unwrap();
    assert!(MANUAL.contains(&misfit.to_string()), "{misfit}");
    assert_eq!(find_misfit(&[&refunding, &drink]).unwrap(), None);
}

#[test]
fn the_university_keeps_its_promise() {
    let parts = ["administration", "machine", "researcher"].map(example);
    assert_eq!(find_misfit(&parts.each_ref()).unwrap(), None);
    let written = write_dot(&parallel(&parts.each_ref()).unwrap());
    let whole = read_dot(&Source::new("whole.dot", written)).unwrap();
    assert_eq!(failure(&whole, &example("university"), Equivalence), None);
}
