//! The project file, `tioco.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tioco::files;
use tioco_engine::coverage::Criterion;
use tioco_model::closest_name;
use tioco_run::program::{Duration, ExternProgram, Settings, Time};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    pub system: System,
    pub test: TestSettings,
    components: BTreeMap<String, Settings>,
    /// The file's paths are relative to this, and its commands run here.
    #[serde(skip)]
    pub directory: PathBuf,
    /// The file as written, for options to be laid over.
    #[serde(skip)]
    document: toml::Table,
}

/// Each is `PATH` or `PATH:Name`, already joined to the project's folder.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    pub model: Option<String>,
    pub spec: Option<String>,
    /// The command that computes the models' `extern fn`s.
    #[serde(rename = "extern")]
    externs: Vec<String>,
}

/// Defaults for the options of `tioco test`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TestSettings {
    pub time: Option<Time>,
    pub steps: Option<u64>,
    pub duration: Option<Duration>,
    pub seed: Option<u64>,
    /// `PATH` or `PATH:Name`, already joined to the project's folder.
    pub env: Option<String>,
    pub purpose: Option<String>,
    pub require_cover: Option<Required>,
    pub shrink: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Required(pub Criterion);

impl TryFrom<String> for Required {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let mut criteria = [Criterion::States, Criterion::Edges].into_iter();
        let found = criteria.find(|own| own.to_string().eq_ignore_ascii_case(&name));
        found.map(Self).ok_or(format!("`require-cover` is `states` or `edges`, not `{name}`"))
    }
}

impl Project {
    /// Reads a project file, or the `tioco.toml` in a folder.
    pub fn load(path: &Path) -> Result<Self, String> {
        let path = if path.is_dir() { &path.join("tioco.toml") } else { path };
        let read = || files::decode_strictly(&files::read_bounded(files::open(path)?, path)?, path);
        let source = read().map_err(|error| error.to_string())?;
        // What a text of several lines sends must not depend on how the file was checked out.
        let project = Self::parse(&source.text.replace("\r\n", "\n"), path)?;
        provide_externs(&project.system.externs, Some(project.folder()));
        Ok(project)
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let placed = |error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            format!("{}:{line}: {}", path.display(), with_suggestion(error.message()))
        };
        let mut project: Self = toml::from_str(text).map_err(placed)?;
        project.document = toml::from_str(text).map_err(placed)?;
        project.directory = path.parent().unwrap_or(path).into();
        let Self { system, test, directory, .. } = &mut project;
        let exists = |path: &Path| directory.join(path).exists();
        let file = system.model.as_deref().map(|model| tioco::split_model(model, exists).0);
        // A bare name is a model in the system's file.
        for other in [&mut system.spec, &mut test.env].into_iter().flatten() {
            if let Some(file) = file.filter(|_| !other.contains(['.', '/', ':'])) {
                *other = format!("{file}:{other}");
            }
        }
        for model in [&mut system.model, &mut system.spec, &mut test.env].into_iter().flatten() {
            *model = directory
                .strip_prefix(".")
                .unwrap_or(directory)
                .join(&*model)
                .display()
                .to_string();
        }
        Ok(project)
    }

    /// The components' sources, and every word of their commands that may be a file.
    pub fn files(&self) -> Vec<PathBuf> {
        self.components.values().flat_map(|own| own.files(&self.directory)).collect()
    }

    /// The `NAME` of each `[components.NAME]`.
    pub fn component_names(&self) -> impl Iterator<Item = &str> {
        self.components.keys().map(String::as_str)
    }

    /// The settings under one of [`Self::component_names`], with the project's defaults, and a
    /// text that changes whenever they do.
    pub fn settings(&self, name: &str) -> (Settings, String) {
        let (mut settings, table) =
            (self.components[name].clone(), &self.document["components"][name]);
        if table.get("time").is_none() {
            settings.time = self.test.time.unwrap_or_default();
        }
        settings.directory = Some(self.folder().into());
        (settings, table.to_string())
    }

    /// Waits for other runs that build the project's programs, and keeps them out meanwhile.
    pub fn reserve(&self) -> Option<std::fs::File> {
        let builds = self.components.values().any(|own| !own.build.is_empty());
        builds.then(|| crate::workshop::reserve(self.folder())).flatten()
    }

    pub fn folder(&self) -> &Path {
        if self.directory.as_os_str().is_empty() { Path::new(".") } else { &self.directory }
    }

    /// The settings of the component `chosen`; without one, those of the model's namesake or of
    /// the only component.
    pub fn component(&self, chosen: Option<&str>, model: &str) -> Result<toml::Table, String> {
        let names: Vec<_> = self.components.keys().map(String::as_str).collect();
        let name = match (chosen, &names[..]) {
            (None, []) => return Ok(toml::Table::new()),
            (None, [only]) => only,
            _ => chosen.unwrap_or(model),
        };
        let table = self.document.get("components").and_then(|all| all.get(name)?.as_table());
        table.cloned().ok_or_else(|| {
            let hint = match closest_name(name, names.iter().copied()) {
                Some(closest) => format!(" (did you mean `{closest}`?)"),
                None if names.is_empty() => String::new(),
                None => format!(": choose one of `{}` with `--component`", names.join("`, `")),
            };
            format!("the project has no `[components.{name}]`{hint}")
        })
    }
}

/// The first command that is named stays, and runs only once a model calls a function.
pub fn provide_externs(command: &[String], directory: Option<&Path>) {
    files::protect(command.iter().map(|word| directory.unwrap_or("".as_ref()).join(word)));
    if let Some(program) = ExternProgram::new(command, directory) {
        tioco_model::external::provide(program);
    }
}

/// Shortens serde's "unknown field `a`, expected one of `b`, `c`" if one of them is close.
pub fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let key = quoted.next().filter(|_| message.starts_with("unknown field"));
    match key.and_then(|key| Some((key, closest_name(key, quoted)?))) {
        Some((key, closest)) => format!("unknown key `{key}` (did you mean `{closest}`?)"),
        None => message
            .trim_end()
            .replacen("unknown field", "unknown key", 1)
            .replacen("unknown variant", "unknown value", 1)
            .replacen("expected a sequence", "expected a list of words, as in [\"a\", \"b\"]", 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Project, String> {
        Project::parse(text, Path::new("door/tioco.toml"))
    }

    #[test]
    fn paths_are_relative_to_the_file() {
        let text = "\u{feff}[system]\r\nmodel = 'a.tio:A'\r\n[test]\r\nsteps = 20\r\n";
        let project = parse(text).unwrap();
        assert_eq!(project.system.model.as_deref(), Some("door/a.tio:A"));
        assert_eq!(project.test.steps, Some(20));
    }

    #[test]
    fn mistakes_have_a_line() {
        for (text, expected) in [
            (
                "[test]\n\nstesp = 1",
                "door/tioco.toml:3: unknown key `stesp` (did you mean `steps`?)",
            ),
            ("[test]\nrequire-cover = 'all'", "door/tioco.toml:2: `require-cover` is `states`"),
            ("[components.A]\ncommand = 'python3 a.py'", "expected a list of words"),
            ("[components.A]\nlatency = '5'", "door/tioco.toml:2: `5` is not a duration"),
            ("[components.A.outputs]\na = 'x'\nb = { mtach = 'y' }", ":3: unknown key `mtach`"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_component_is_found_by_its_name() {
        let project = parse("[components.A]\nready = 'a'\n[components.B]\nready = 'b'").unwrap();
        assert_eq!(project.component(None, "B").unwrap()["ready"].as_str(), Some("b"));
        assert_eq!(project.component(Some("A"), "B").unwrap()["ready"].as_str(), Some("a"));
        assert!(project.component(None, "Whole").unwrap_err().contains("--component"));
    }
}
