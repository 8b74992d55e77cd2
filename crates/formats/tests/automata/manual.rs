//! The examples of the manual.

use tioco_formats::{tck, uppaal};
use tioco_model::Source;

use crate::support::{reaches, read};

fn example(language: &str) -> &'static str {
    let manual = include_str!("../../../../docs/uppaal.md");
    manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn the_lamp_answers_splits_and_exports() {
    let xml = example("xml");
    assert_eq!(reaches(xml, "Lamp.Busy && Lamp.x > 2"), Ok(false));
    assert_eq!(reaches(xml, "brightness == 3"), Ok(true));
    let split = read(xml).split(&["press"], &["level(brightness)"]).unwrap();
    assert_eq!(split.environment.unwrap().processes[0].name, "User");
    let network = tioco_model::Network { name: "lamp".into(), ..read(xml).into_network() };
    assert_eq!(tck::write(&network).unwrap(), example("tck"));
    let exported = tck::read(&Source::new("lamp.tck", example("tck"))).unwrap();
    tck::query(&exported, &Source::new("query", "A[] Lamp.Busy imply Lamp.x <= 2")).unwrap();
}

#[test]
fn the_lamp_as_text_is_the_same_model() {
    let text = uppaal::read(&Source::new("lamp.xta", example("xta"))).unwrap();
    assert_eq!(tck::write(text.network()).unwrap(), example("tck"));
}
