//! Every operation against a naive reading of its definition.

/// Declares a test that runs `$property` on `$cases` seeds in each width.
macro_rules! for_each_width {
    ($cases:expr; $($property:ident),+ $(,)?) => {
        mod in_each_width {
            use rand::SeedableRng;
            $(#[test]
            fn $property() {
                let random = &mut crate::grid::Random::seed_from_u64(1);
                for _ in 0..$cases {
                    super::$property::<i16>(random);
                    super::$property::<i32>(random);
                    super::$property::<i64>(random);
                }
            })+
        }
    };
}

mod extremes;
mod federations;
mod grid;
mod scalar;
mod summaries;
mod zones;
