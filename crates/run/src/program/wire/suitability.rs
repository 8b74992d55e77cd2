//! Which keys of a rule a connection can honour.

use crate::program::connection::Connection;
use crate::program::framing::Framing;
use crate::program::transport::Role;
use crate::program::{InputRule, OutputRule};

/// A key, whether the rule has it, whether the connection suits it, and what would.
type Need = (&'static str, bool, bool, &'static str);

const BINARY: &str = "a `framing` other than lines, such as `layouts`";

fn check(needs: &[Need]) -> Result<(), String> {
    let unmet = needs.iter().find(|(_, is_given, suits, _)| *is_given && !suits);
    unmet.map_or(Ok(()), |(key, .., what)| Err(format!("`{key}` needs {what}")))
}

pub(super) fn of_input(rule: &InputRule, connection: &Connection) -> Result<(), String> {
    let (framing, role) = (&connection.framing, connection.role());
    let is_stream = !framing.is_http() && role != Role::Medium;
    check(&[
        ("bytes", rule.bytes.is_some(), !framing.is_lines(), BINARY),
        ("topic", rule.topic.is_some(), matches!(framing, Framing::Mqtt(_)), "MQTT"),
        (
            "request",
            rule.request.is_some(),
            matches!(framing, Framing::HttpClient { .. }),
            "`connect` with HTTP in an input",
        ),
        (
            "status",
            rule.status.is_some(),
            matches!(framing, Framing::HttpServer),
            "`listen` with HTTP in an input",
        ),
        ("headers", !rule.headers.is_empty(), framing.is_http(), "HTTP"),
        ("open", rule.open, is_stream && role == Role::Client, "`connect` with TCP or Unix"),
        ("close", rule.close, is_stream, "TCP, a Unix socket or standard streams"),
    ])
}

pub(super) fn of_output(rule: &OutputRule, connection: &Connection) -> Result<(), String> {
    let (framing, role) = (&connection.framing, connection.role());
    let accepts = role == Role::Server && !framing.is_http();
    check(&[
        ("bytes", rule.bytes.is_some(), !framing.is_lines(), BINARY),
        ("topic", rule.topic.is_some(), matches!(framing, Framing::Mqtt(_)), "MQTT"),
        (
            "request",
            rule.request.is_some(),
            matches!(framing, Framing::HttpServer),
            "`listen` with HTTP in an output",
        ),
        (
            "status",
            rule.status.is_some(),
            matches!(framing, Framing::HttpClient { .. }),
            "`connect` with HTTP in an output",
        ),
        ("headers", !rule.headers.is_empty(), framing.is_http(), "HTTP"),
        ("opened", rule.opened, accepts, "`listen` with TCP or Unix"),
        ("closed", rule.closed, accepts || role == Role::Client, "TCP or a Unix socket"),
    ])
}
