//! The texts that a model is read from: files on disk, or the copies that a suite holds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco_generate::SourceText;
use tioco_model::Source;

use crate::Error;
use crate::files::{decode_strictly, read_source};

#[derive(Default)]
pub struct Sources {
    entries: Vec<Entry>,
    /// The number of the entry for each spelling, and for each canonical path.
    by_spelling: HashMap<PathBuf, usize>,
    by_path: HashMap<PathBuf, usize>,
    /// Nothing is read from disk.
    is_sealed: bool,
}

struct Entry {
    /// Its canonical path, and every spelling by which it was asked for.
    path: PathBuf,
    spellings: Vec<String>,
    source: Arc<Source>,
}

impl Sources {
    pub fn sealed(texts: &[SourceText]) -> Self {
        let entry = |SourceText { path, aliases, text }: &SourceText| Entry {
            path: path.into(),
            spellings: [std::slice::from_ref(path), aliases].concat(),
            source: Source::new(path, text),
        };
        let mut sources = Self { is_sealed: true, ..Self::default() };
        texts.iter().for_each(|text| sources.add(entry(text)));
        sources
    }

    fn add(&mut self, entry: Entry) {
        for spelling in &entry.spellings {
            self.by_spelling.entry(spelling.into()).or_insert(self.entries.len());
        }
        self.by_path.insert(entry.path.clone(), self.entries.len());
        self.entries.push(entry);
    }

    /// All that has been read, in that order.
    pub fn texts(&self) -> Vec<SourceText> {
        let text = |Entry { spellings, source, .. }: &Entry| SourceText {
            path: source.name.clone(),
            aliases: spellings[1..].to_vec(),
            text: source.text.clone(),
        };
        self.entries.iter().map(text).collect()
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.entries.iter().map(|entry| entry.path.clone()).collect()
    }

    /// The first file on disk that has malformed bytes.
    pub(crate) fn malformed(&self) -> Option<Error> {
        let is_suspect = |entry: &&Entry| entry.source.text.contains(char::REPLACEMENT_CHARACTER);
        self.entries.iter().filter(|_| !self.is_sealed).filter(is_suspect).find_map(|entry| {
            decode_strictly(&std::fs::read(&entry.path).ok()?, entry.source.name.as_ref()).err()
        })
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        if self.is_sealed { self.known(path).is_some() } else { path.exists() }
    }

    pub(crate) fn has_folder(&self, path: &Path) -> bool {
        let is_inside = |file: &Path| file != path && file.starts_with(path);
        if self.is_sealed { self.spellings().any(is_inside) } else { path.is_dir() }
    }

    /// What a folder holds, in the order of the names.
    pub(crate) fn list(&self, folder: &Path) -> std::io::Result<Vec<PathBuf>> {
        let mut files: Vec<PathBuf> = if self.is_sealed {
            self.spellings().filter(|file| file.parent() == Some(folder)).map(Into::into).collect()
        } else {
            folder.read_dir()?.map(|entry| entry.map(|it| it.path())).collect::<Result<_, _>>()?
        };
        files.sort();
        Ok(files)
    }

    fn spellings(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().flat_map(|entry| &entry.spellings).map(Path::new)
    }

    fn known(&self, path: &Path) -> Option<&Entry> {
        self.by_spelling.get(path).map(|&number| &self.entries[number])
    }

    pub(crate) fn read(&mut self, path: &Path) -> Result<Arc<Source>, Error> {
        if let Some(entry) = self.known(path) {
            return Ok(entry.source.clone());
        }
        let spelling = path.display().to_string();
        if self.is_sealed {
            return Err(Error::new(format!("the suite holds no copy of {spelling}")));
        }
        let canonical = path.canonicalize().unwrap_or(path.into());
        if let Some(&number) = self.by_path.get(&canonical) {
            self.by_spelling.insert(path.into(), number);
            self.entries[number].spellings.push(spelling);
            return Ok(self.entries[number].source.clone());
        }
        let source = read_source(path)?;
        self.add(Entry { path: canonical, spellings: vec![spelling], source: source.clone() });
        Ok(source)
    }
}
