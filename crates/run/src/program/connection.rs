//! A program's named connections, from its settings.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use socket2::SockAddr;

use super::assistant::Assistant;
use super::framing::{Codec, Framing, Integer};
use super::process::Launcher;
use super::secrets::Secrets;
use super::transport::{Broker, Client, Pipes, Role, Serial, Server, Transport, Udp, resolve};
use super::{ConnectionSettings, FramingSettings, Patience, Settings, unknown};

const MAX_CONNECTIONS: usize = 255;
const SCHEMES: [&str; 7] = ["tcp", "unix", "udp", "serial", "mqtt", "http", "stdio"];

pub(super) struct Connection {
    pub name: String,
    pub address: String,
    /// Connections that listen on one address share it.
    pub transport: Rc<dyn Transport>,
    pub framing: Framing,
    /// An input opens it, or an output says that the program has; it is not open from the start.
    pub opening_is_action: bool,
    /// An output says that the program has closed it.
    pub closing_is_output: bool,
    /// A message past the limit of size could be a right one, so it is no fault.
    pub may_be_long: bool,
}

impl Connection {
    pub fn role(&self) -> Role {
        self.transport.role()
    }

    pub fn all(
        settings: &Settings,
        patience: &Patience,
        secrets: &Secrets,
    ) -> Result<Vec<Self>, String> {
        let lone = [ConnectionSettings::from("main".to_string())];
        let entries = match &settings.connections.0[..] {
            [] => &lone[..],
            entries if entries.len() > MAX_CONNECTIONS => {
                return Err(format!(
                    "there are more than {MAX_CONNECTIONS} connections, the limit"
                ));
            }
            entries => entries,
        };
        let mut builder = Builder { settings, patience, secrets, built: Vec::new() };
        entries.iter().try_for_each(|entry| builder.add(entry))?;
        let is_mqtt = |own: &Self| matches!(own.framing, Framing::Mqtt(_));
        if settings.mqtt.is_some() && !builder.built.iter().any(is_mqtt) {
            return Err("`mqtt` needs an address such as `mqtt://127.0.0.1:1883`".into());
        }
        Ok(builder.built)
    }

    pub fn position(connections: &[Self], name: &str) -> Result<usize, String> {
        let mut names = connections.iter().map(|own| own.name.as_str());
        let known = names.clone();
        names.position(|own| own == name).ok_or_else(|| unknown(name, "among `connections`", known))
    }
}

struct Builder<'a> {
    settings: &'a Settings,
    patience: &'a Patience,
    secrets: &'a Secrets,
    built: Vec<Connection>,
}

impl Builder<'_> {
    fn add(&mut self, entry: &ConnectionSettings) -> Result<(), String> {
        let (settings, name) = (self.settings, &entry.name);
        if self.built.iter().any(|other| other.name == *name) {
            return Err(format!("two connections are named `{name}`"));
        }
        let (connect, listen) = match (&entry.connect, &entry.listen) {
            (None, None) => (settings.connect.as_deref(), settings.listen.as_deref()),
            (connect, listen) => (connect.as_deref(), listen.as_deref()),
        };
        let address = match connect.or(listen) {
            Some(address) => address.trim(),
            None if settings.connections.0.is_empty() => "stdio",
            None => {
                return Err(format!(
                    "connection `{name}` needs `connect`, or the form `{name}=HOST:PORT`"
                ));
            }
        };
        let (scheme, rest) = split_scheme(address)?;
        let transport = match (scheme, connect, listen) {
            ("udp", ..) => Rc::new(udp(connect, listen)?),
            (_, Some(_), Some(_)) => {
                return Err(
                    "only UDP takes both `connect` and `listen`; name two `connections`".into()
                );
            }
            (_, _, Some(_)) => self.server(address, scheme, rest)?,
            _ => self.client(scheme, rest)?,
        };
        if entry.framing.0.len() > 1 || settings.framing.0.len() > 1 {
            return Err("a connection has one `framing`, not a list".into());
        }
        let framing = match (scheme, entry.framing.0.first().or(settings.framing.0.first())) {
            ("mqtt" | "http", _) if !entry.framing.0.is_empty() || self.is_framing_unused() => {
                return Err(format!("`{scheme}` has its own framing, so leave `framing` out"));
            }
            ("mqtt", _) => Framing::Mqtt(settings.mqtt.clone().and_then(|own| own.publish)),
            ("http", _) if listen.is_some() => Framing::HttpServer,
            ("http", _) => {
                let (host, path) = split_path(rest);
                let port = host.trim_start_matches(':').parse::<u16>();
                let host = port.map_or(host.into(), |port| format!("127.0.0.1:{port}"));
                Framing::HttpClient { host, path: format!("/{path}") }
            }
            (_, Some(framing)) => {
                self.framing(framing).map_err(|why| format!("in `framing`: {why}"))?
            }
            ("udp", None) => Framing::Datagrams,
            (_, None) => Framing::Lines(settings.line_ending),
        };
        self.built.push(Connection {
            name: name.clone(),
            address: address.into(),
            transport,
            framing,
            opening_is_action: false,
            closing_is_output: false,
            may_be_long: false,
        });
        Ok(())
    }

    fn is_framing_unused(&self) -> bool {
        !self.settings.framing.0.is_empty() && self.settings.connections.0.len() <= 1
    }

    fn directory(&self) -> &Path {
        self.settings.directory.as_deref().unwrap_or(Path::new(""))
    }

    fn socket_addresses(&self, scheme: &str, rest: &str) -> Result<Vec<SockAddr>, String> {
        let (host, path) = split_path(rest);
        let lacks_port = host.rsplit(':').next().is_none_or(|port| port.parse::<u32>().is_err());
        let resolved = match scheme {
            "unix" => {
                let address = SockAddr::unix(self.directory().join(rest));
                return Ok(vec![address.map_err(|error| format!("in `unix:{rest}`: {error}"))?]);
            }
            _ if host.contains('@') => {
                return Err("credentials go in `headers` or `mqtt`, not in an address".into());
            }
            "http" if lacks_port => resolve(&format!("{host}:80")),
            "http" => resolve(host),
            "mqtt" if lacks_port && path.is_empty() => resolve(&format!("{host}:1883")),
            _ => resolve(rest.trim_end_matches('/')),
        };
        Ok(resolved?.into_iter().map(SockAddr::from).collect())
    }

    fn client(&self, scheme: &str, rest: &str) -> Result<Rc<dyn Transport>, String> {
        let client = || self.socket_addresses(scheme, rest).map(Client);
        Ok(match scheme {
            "stdio" if self.settings.command.is_empty() => {
                let hint = "give a command after `--`, `--connect`, `--listen` or `--project`";
                return Err(format!("no program to test: {hint}"));
            }
            "stdio" if self.built.iter().any(|other| other.role() == Role::Pipes) => {
                return Err("only one connection can be `stdio`".into());
            }
            "stdio" => Rc::new(Pipes::default()),
            "serial" => Rc::new(Serial::new(rest, self.directory())?),
            "mqtt" => {
                let mqtt = self.settings.mqtt.clone().unwrap_or_default();
                Rc::new(Broker::new(client()?, &mqtt, self.secrets)?)
            }
            _ => Rc::new(client()?),
        })
    }

    fn server(&self, address: &str, scheme: &str, rest: &str) -> Result<Rc<dyn Transport>, String> {
        let is_same = |own: &&Connection| own.role() == Role::Server && own.address == address;
        match (scheme, self.built.iter().find(is_same)) {
            ("stdio" | "serial" | "mqtt", _) => Err(format!("`{scheme}` goes with `connect`")),
            ("http", _) if !split_path(rest).1.is_empty() => {
                Err(format!("`{address}` has a path; match that with `request`"))
            }
            ("tcp" | "unix", Some(other)) => Ok(other.transport.clone()),
            _ => {
                let bound = Server::bind(self.socket_addresses(scheme, rest)?.swap_remove(0));
                Ok(Rc::new(bound.map_err(|error| format!("cannot listen on {address}: {error}"))?))
            }
        }
    }

    fn framing(&self, given: &FramingSettings) -> Result<Framing, String> {
        let FramingSettings { name, delimiter, length, offset, adjust, codec } = given;
        if length.is_none() && (*offset, *adjust) != (0, 0) {
            return Err("`offset` and `adjust` go with `length`".into());
        }
        let codec = Launcher::new(codec, self.settings.directory.as_deref());
        Ok(match (name.as_deref(), delimiter, length, codec) {
            (Some("lines"), None, None, None) => Framing::Lines(self.settings.line_ending),
            (Some("layouts"), None, None, None) => Framing::Layouts(Vec::new()),
            (Some(length), None, None, None) if let Ok(length) = Integer::named(length) => {
                Framing::Length { length, offset: 0, adjust: 0 }
            }
            (None, Some(delimiter), None, None) if !delimiter.bytes().is_empty() => {
                Framing::Delimiter(delimiter.bytes().into())
            }
            (None, None, Some(length), None) => Framing::Length {
                length: Integer::named(length)?,
                offset: *offset,
                adjust: *adjust,
            },
            (None, None, None, Some(launcher)) => {
                Framing::Codec(Codec(RefCell::new(Assistant::new(launcher, self.patience.clone()))))
            }
            _ => {
                return Err(
                    "write `lines`, `layouts`, a length such as `u16`, or a table with one \
                            of `delimiter`, `length` and `codec`"
                        .into(),
                );
            }
        })
    }
}

/// An address without a scheme is TCP's.
fn split_scheme(address: &str) -> Result<(&'static str, &str), String> {
    let (scheme, rest) = address.split_once(':').unwrap_or((address, ""));
    let known = SCHEMES.into_iter().find(|own| own.eq_ignore_ascii_case(scheme));
    match (known, rest.strip_prefix("//")) {
        (Some(scheme), Some(rest)) => Ok((scheme, rest)),
        // A host may well be called `mqtt`.
        (Some(scheme @ ("unix" | "serial" | "stdio")), None) => Ok((scheme, rest)),
        (_, None) => Ok(("tcp", address)),
        (None, Some(_)) if ["https", "mqtts", "tls", "ssl"].contains(&scheme) => {
            Err(format!("`{scheme}` needs TLS, which tioco lacks: put a proxy in between"))
        }
        (None, Some(_)) => Err(unknown(scheme, "a transport", SCHEMES)),
    }
}

fn split_path(address: &str) -> (&str, &str) {
    address.split_once('/').unwrap_or((address, ""))
}

fn udp(connect: Option<&str>, listen: Option<&str>) -> Result<Udp, String> {
    let first = |address: &str| match split_scheme(address.trim())? {
        ("udp", rest) => Ok(resolve(rest)?[0]),
        _ => Err(format!("`{address}` must be `udp://` too")),
    };
    Ok(Udp { own: listen.map(first).transpose()?, peer: connect.map(first).transpose()? })
}
