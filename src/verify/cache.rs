//! The passes of earlier runs, a file for each component.
//!
//! A file has a checksum on its first line, a [`Pass`] on its second, and then the traces, each
//! after a blank line. It is replaced in one step, so that runs side by side cannot damage it.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tioco::Error;
use tioco::files::write_atomically;
use walkdir::WalkDir;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{console, workshop};

const FORMAT: &str = "tioco-pass 1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// Stands for the program, its settings and tioco's version.
    pub program: String,
    /// Stands for the files of all the models.
    pub models: String,
    /// Stands for the specification and its context, which other edits of those files leave alone.
    pub context: String,
    /// The edges that the traces leave uncovered.
    pub missing: Vec<String>,
    pub covered: usize,
    pub steps: u64,
    pub episodes: u64,
    pub seed: u64,
}

pub struct Cache {
    project: PathBuf,
    digests: Mutex<HashMap<PathBuf, u128>>,
}

impl Cache {
    pub fn new(project: &Path) -> Self {
        Self { project: project.into(), digests: Mutex::default() }
    }

    pub fn create_folder(&self) -> io::Result<()> {
        workshop::create(&self.project)
    }

    /// A component's file. Names that differ only in case or punctuation get different ones.
    pub fn path(&self, component: &str, extension: &str) -> PathBuf {
        let stem: String =
            component.chars().take_while(char::is_ascii_alphanumeric).take(40).collect();
        let mark = xxh3_128(component.as_bytes()) as u32;
        workshop::folder(&self.project).join(format!("{stem}-{mark:08x}.{extension}"))
    }

    /// The pass and its traces. A file that is damaged or of another format is as good as none.
    pub fn read(&self, component: &str) -> Option<(Pass, String)> {
        let text = fs::read_to_string(self.path(component, "pass")).ok()?;
        let (_, body) = text.split_once('\n').filter(|(first, body)| *first == first_line(body))?;
        let (pass, traces) = body.split_once('\n')?;
        Some((serde_json::from_str(pass).ok()?, traces.into()))
    }

    /// A pass that cannot be kept still stands.
    pub fn write(&self, component: &str, pass: &Pass, traces: &str) {
        let body = format!("{}\n{traces}", serde_json::to_string(pass).expect("it is plain data"));
        let written = self.create_folder().map_err(Error::new).and_then(|()| {
            let path = self.path(component, "pass");
            write_atomically(&path, |file| write!(file, "{}\n{body}", first_line(&body)))
        });
        if let Err(error) = written {
            console::warn(format!("the pass of `{component}` is not kept: {error}"));
        }
    }

    pub fn forget(&self, component: &str) {
        // Most often there is none.
        let _ = fs::remove_file(self.path(component, "pass"));
    }

    /// As [`Self::digest`], reading each path once in a run.
    pub fn known_digest(&self, path: &Path) -> Result<u128, Error> {
        let mut digests = self.digests.lock().expect("no thread panics with the lock");
        if !digests.contains_key(path) {
            digests.insert(path.into(), self.digest(path)?);
        }
        Ok(digests[path])
    }

    /// Stands for a file's contents, or for the names and contents of all the files in a folder.
    pub fn digest(&self, path: &Path) -> Result<u128, Error> {
        let attempt = || -> io::Result<u128> {
            let (mut all, mut buffer) = (Xxh3::new(), vec![0; 1 << 16]);
            let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            let is_source = |entry: &walkdir::DirEntry| {
                entry.depth() == 0
                    || ![".tioco", ".git", "__pycache__"].iter().any(|it| entry.file_name() == *it)
            };
            for entry in entries.filter_entry(is_source) {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let (mut own, mut file) = (Xxh3::new(), fs::File::open(entry.path())?);
                    while let count @ 1.. = file.read(&mut buffer)? {
                        own.update(&buffer[..count]);
                    }
                    let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
                    all.update(name.as_os_str().as_encoded_bytes());
                    all.update(&own.digest128().to_le_bytes());
                }
            }
            Ok(all.digest128())
        };
        attempt().map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
    }
}

pub fn fingerprint(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

fn first_line(body: &str) -> String {
    format!("{FORMAT} {}", fingerprint(body))
}
