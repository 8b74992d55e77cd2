use crate::folder::Folder;

#[test]
fn steps_are_taken_undone_and_saved() {
    let folder = Folder::with_examples();
    folder.write("steps", "badge 150\n:undo\nbadge 7\n1\n+30ms\nopen\n+1ms\n:save t.jsonl\n");
    let seen =
        ["at 0s: Reader.Checking, card = 150", "out unlock  from 20ms to 80ms  -> Reader.Unlocked"];
    let text = folder.expect("tioco simulate -i door.tio < steps", 0, &seen);
    assert!(text.contains("at 51ms: Reader.Open, card = 7, strikes = 0, x = 1ms"), "{text}");
    assert!(text.contains("something must happen by 250ms"), "{text}");
    let saved = folder.read("t.jsonl");
    assert!(saved.contains(r#"{"t":0.02,"action":"unlock""#) && !saved.contains("150"), "{saved}");
    folder.expect("tioco monitor door.tio t.jsonl", 0, &["2 inputs, 1 output"]);
}

#[test]
fn what_the_model_forbids_is_refused() {
    let folder = Folder::with_examples();
    for (steps, message) in [
        ("badge 7\n+81ms", "line 2 of the input: the model does not let 81ms pass"),
        ("unlock", "does not allow `unlock` here"),
        ("0", "there is no step 0"),
        (":undo", "this is the start"),
        (":save door.tio", "will not be overwritten"),
    ] {
        folder.write("steps", steps);
        folder.expect("tioco simulate --interactive door.tio < steps", 2, &[message]);
    }
}
