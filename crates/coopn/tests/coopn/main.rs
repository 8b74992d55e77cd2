mod counts;
mod definitions;
mod errors;
mod language;
mod random;
mod support;
