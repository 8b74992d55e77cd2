//! The examples in the manual.

mod support;

#[test]
fn every_example_compiles_without_a_warning() {
    assert!(support::examples().len() >= 4);
    for example in support::examples() {
        let messages: Vec<_> =
            support::diagnostics(example).iter().map(ToString::to_string).collect();
        assert!(messages.is_empty(), "{example}\n{messages:#?}");
        let (module, network) = (support::module(example), support::network(example));
        for name in module.purposes() {
            let (system, purpose) = module.purpose(name).unwrap();
            assert_eq!(system, network.name);
            network.clone().watched_by(purpose).unwrap();
        }
    }
}
