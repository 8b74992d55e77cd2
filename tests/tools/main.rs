//! What surrounds a verdict: formatting, pictures, pages, the editor, new projects and the manual.

mod client;
mod draw;
mod files;
mod fmt;
mod folder;
mod fuzzed;
mod init;
mod intentions;
mod interactive;
mod lsp;
mod manual;
mod pages;
mod saved;
mod stored;
