//! The inputs and outputs in an edge's label.

use std::borrow::Cow;

use super::lexer::{Id, Kind};
use crate::excerpt;

/// Calls `add` with the input and the output of each transition that a label stands for.
#[inline]
pub fn read_label(label: &Id, mut add: impl FnMut(&str, &str)) -> Result<(), String> {
    let text = &*label.text;
    let mut add = |input: &str, output: &str| match input.trim() {
        "" => Err(format!("the label `{}` has no input", excerpt(text))),
        input => {
            add(input, output.trim());
            Ok(())
        }
    };
    let no_slash = || format!("the label `{}` is not of the form `input/output`", excerpt(text));
    let is_html = label.token.kind == Kind::Html;
    if !is_html && !text.bytes().any(|byte| matches!(byte, b'\\' | b'\n' | b'\r')) {
        let slash = text.bytes().position(|byte| byte == b'/').ok_or_else(no_slash)?;
        return add(&text[..slash], &text[slash + 1..]);
    }
    let mut lines = if is_html { html_lines(text)? } else { quoted_lines(text) };
    let is_stacked =
        is_html && lines.len() > 1 && lines.iter().take(1).all(|line| line.slash.is_none());
    if is_stacked && !lines[1].text.trim_start().starts_with('/') {
        let output = Line::joined(&lines[1..]).text;
        return lines[0].text.split('|').try_for_each(|input| add(input, &output));
    }
    lines.retain(|line| !line.text.trim().is_empty());
    if lines.is_empty() || lines.iter().any(|line| line.slash.is_none()) {
        lines = vec![Line::joined(&lines)];
    }
    lines.iter().try_for_each(|line| {
        let slash = line.slash.ok_or_else(no_slash)?;
        add(&line.text[..slash], &line.text[slash + 1..])
    })
}

/// A node's or a graph's name.
#[inline]
pub fn read_name<'a>(id: &'a Id) -> Cow<'a, str> {
    if id.token.kind == Kind::Quoted && id.text.contains('\\') {
        // Graphviz breaks a long name over lines.
        let joined = id.text.replace("\\\r\n", "").replace("\\\n", "");
        return joined.replace("\\\"", "\"").replace("\\\\", "\\").into();
    }
    Cow::Borrowed(&id.text)
}

#[derive(Default)]
struct Line {
    text: String,
    /// The first slash that is not escaped.
    slash: Option<usize>,
}

impl Line {
    fn push(&mut self, character: char) {
        if character == '/' {
            self.slash.get_or_insert(self.text.len());
        }
        self.text.push(character);
    }

    fn joined(lines: &[Self]) -> Self {
        let mut whole = Self::default();
        for line in lines {
            let blanks = line.text.len() - line.text.trim_start().len();
            whole.slash = whole.slash.or(line.slash.map(|at| whole.text.len() + at - blanks));
            whole.text.extend([line.text.trim(), " "]);
        }
        whole
    }
}

fn quoted_lines(text: &str) -> Vec<Line> {
    let (mut lines, mut line, mut characters) =
        (Vec::new(), Line::default(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\n' | '\r' => lines.push(std::mem::take(&mut line)),
            '\\' => match characters.next() {
                Some('n' | 'l' | 'r') => lines.push(std::mem::take(&mut line)),
                Some(escaped @ ('"' | '\\' | '/')) => line.text.push(escaped),
                // A long text continues on the file's next line.
                Some('\r') => _ = characters.next_if_eq(&'\n'),
                Some('\n') | None => {}
                Some(other) => line.text.extend(['\\', other]),
            },
            _ => line.push(character),
        }
    }
    lines.push(line);
    lines
}

/// Breaks and table rows end a line; other tags only format.
fn html_lines(mut rest: &str) -> Result<Vec<Line>, String> {
    let (mut lines, mut line) = (Vec::new(), Line::default());
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '<' => {
                let (tag, after) = rest.split_once('>').unwrap_or((rest, ""));
                let name = tag.trim_end_matches('/').split_whitespace().next().unwrap_or_default();
                if name.eq_ignore_ascii_case("br") || name.eq_ignore_ascii_case("/tr") {
                    lines.push(std::mem::take(&mut line));
                }
                rest = after;
            }
            '&' => {
                let length = rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '#');
                match length.map(|length| rest.split_at(length)) {
                    Some((name, after)) if !name.is_empty() && after.starts_with(';') => {
                        line.text.push(entity(name).ok_or(format!("`&{name};` is not supported"))?);
                        rest = &after[1..];
                    }
                    _ => line.push('&'),
                }
            }
            '\n' | '\r' => line.push(' '),
            _ => line.push(character),
        }
    }
    lines.push(line);
    Ok(lines)
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        "nbsp" => Some(' '),
        _ => {
            let number = name.strip_prefix('#')?;
            let (digits, radix) =
                number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?).filter(|it| !it.is_control())
        }
    }
}
