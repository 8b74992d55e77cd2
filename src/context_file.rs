//! Opening CO-OPN specifications and SATEL intentions.

use std::path::Path;

use tioco_coopn::net::Net;
use tioco_coopn::{Interface, Specification};
use tioco_model::{Diagnostic, Source};

use crate::{Error, Sources, split_model};

const EXTENSIONS: [&str; 2] = ["coopn", "satel"];

/// A file of CO-OPN modules, and perhaps the name of one of its contexts.
pub struct ContextFile {
    pub specification: Specification,
    pub name: Option<String>,
}

impl ContextFile {
    /// Whether `model`, which is `PATH` or `PATH:Name`, is a file of this kind.
    pub fn is_meant(model: &str) -> bool {
        Self::locate(model).is_some()
    }

    fn locate(model: &str) -> Option<(&Path, Option<&str>)> {
        let is_own = |path: &Path| {
            path.extension()
                .is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
        };
        let (path, name) = split_model(model, is_own);
        is_own(Path::new(path)).then_some((Path::new(path), name))
    }

    /// With the modules in the file of `intentions` too.
    pub fn open(
        model: &str,
        intentions: Option<&Path>,
        sources: &mut Sources,
    ) -> Result<Self, Error> {
        let (path, name) = Self::locate(model)
            .ok_or_else(|| Error::new(format!("{model} is no `.coopn` file")))?;
        let paths: Vec<_> = [path].into_iter().chain(intentions).collect();
        Ok(Self { specification: read_modules(&paths, None, sources)?, name: name.map(Into::into) })
    }

    /// The context that was named, or else the only one that no other holds.
    pub fn net(&self) -> Result<Net, Error> {
        let name = match (&self.name, &self.specification.contexts(true)[..]) {
            (Some(name), _) => name.as_str(),
            (_, &[only]) => only,
            (_, []) => return Err(Error::new("the file has no context")),
            (_, all) => {
                return Err(Error::new(format!(
                    "name one of the contexts `{}`, as in `PATH:{}`",
                    all.join("`, `"),
                    all[0]
                )));
            }
        };
        Ok(Net::new(self.specification.system(name)?, crate::solver()))
    }
}

/// A module that these files lack is looked for in a file of its name, beside the one that uses it,
/// and then in the `.coopn` file that has the name of that one.
pub fn read_modules(
    paths: &[&Path],
    interface: Option<&mut Interface>,
    sources: &mut Sources,
) -> Result<Specification, Error> {
    let mut texts = paths.iter().map(|path| sources.read(path)).collect::<Result<Vec<_>, _>>()?;
    texts.dedup_by(|one, other| std::sync::Arc::ptr_eq(one, other));
    let mut read = texts.clone();
    let mut importer = |name: &str, asker: &Source| -> Result<_, Diagnostic> {
        let candidates = EXTENSIONS
            .iter()
            .map(|own| Path::new(&asker.name).with_file_name(format!("{name}.{own}")))
            .chain([Path::new(&asker.name).with_extension(EXTENSIONS[0])]);
        let mut candidates = candidates.flat_map(|path| {
            let upper =
                path.with_extension(path.extension().unwrap_or_default().to_ascii_uppercase());
            [path, upper]
        });
        let found = candidates.find(|path| {
            name.chars().all(|own| own.is_alphanumeric() || own == '_') && sources.has(path)
        });
        let found = found
            .map(|path| sources.read(&path))
            .transpose()
            .map_err(|error| error.first().clone())?;
        let new = found.filter(|own| read.iter().all(|other| other.text != own.text));
        read.extend(new.clone());
        Ok(new)
    };
    Ok(Specification::read(&texts, interface, &mut importer)?)
}
