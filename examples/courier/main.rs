//! The program that `courier.tio` describes.

mod courier;
#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
mod program;

fn main() -> std::process::ExitCode {
    lines::serve::<courier::Courier>()
}
