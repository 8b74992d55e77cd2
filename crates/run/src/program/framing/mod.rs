//! Where one message ends and the next begins.

mod codec;
mod frame;
mod http;
mod integer;
mod mqtt;

use std::rc::Rc;

pub(super) use codec::Codec;
pub(super) use frame::{Frame, hex, show};
pub(super) use http::CONTINUE;
pub(super) use integer::Integer;

use super::LineEnding;
use super::wire::Layout;
use crate::LinkError;

pub(super) const MAX_FRAME: usize = 1 << 20;

pub(super) enum Framing {
    Lines(LineEnding),
    Delimiter(Vec<u8>),
    /// `offset` bytes, the length, then as many bytes as that and `adjust` add up to.
    Length {
        length: Integer,
        offset: usize,
        adjust: i32,
    },
    /// A message ends where the first layout is complete.
    Layouts(Vec<Rc<Layout>>),
    Datagrams,
    Codec(Codec),
    /// With the topic of inputs that name none.
    Mqtt(Option<String>),
    HttpClient {
        host: String,
        path: String,
    },
    HttpServer,
}

/// Bytes that have been read and not yet handed on.
pub(super) struct Unread<'a> {
    pub bytes: &'a [u8],
    /// So many were too few the last time.
    pub searched: usize,
    pub is_all: bool,
    /// They answer an HTTP `HEAD`, so no body follows.
    pub is_bodiless: bool,
}

pub(super) enum Cut {
    TooFew,
    /// It says that it is longer than [`MAX_FRAME`].
    TooLong,
    /// So many bytes made the frame.
    Frame(usize),
    /// So many are no message.
    Skip(usize),
    /// Says what they are not.
    Malformed(String),
}

impl Framing {
    /// Whether a line break separates messages, rather than being part of one.
    pub fn is_lines(&self) -> bool {
        matches!(self, Self::Lines(_) | Self::Codec(_))
    }

    /// Whether each request has a stream of its own.
    pub fn is_http(&self) -> bool {
        matches!(self, Self::HttpClient { .. } | Self::HttpServer)
    }

    /// Called before a new stream is used.
    pub fn begin(&self) -> Result<(), LinkError> {
        if let Self::Codec(codec) = self { codec.begin() } else { Ok(()) }
    }

    pub fn wrap(&self, frame: &Frame, out: &mut Vec<u8>) -> Result<(), LinkError> {
        let body = &frame.body[..];
        let wrapped = match self {
            Self::Lines(ending) => {
                out.extend(body.iter().chain(ending.as_str().as_bytes()));
                Ok(())
            }
            Self::Delimiter(delimiter) => delimit(body, delimiter, out),
            Self::Length { length, offset, adjust } => prefix(body, *length, *offset, *adjust, out),
            Self::Layouts(_) | Self::Datagrams => {
                out.extend(body);
                Ok(())
            }
            Self::Codec(codec) => return codec.wrap(frame, out),
            Self::Mqtt(topic) => mqtt::wrap(frame, topic.as_deref(), out),
            Self::HttpClient { host, path } => http::wrap_request(frame, host, path, out),
            Self::HttpServer => http::wrap_response(frame, out),
        };
        wrapped.map_err(|why| LinkError::Setup(format!("cannot send `{}`: {why}", frame.show())))
    }

    /// `frame` is empty, and is filled in for [`Cut::Frame`].
    pub fn cut(&self, unread: &Unread, frame: &mut Frame) -> Result<Cut, LinkError> {
        let bytes = unread.bytes;
        let mut whole = |parts: &[&[u8]], used| {
            parts.iter().for_each(|part| frame.body.extend_from_slice(part));
            Cut::Frame(used)
        };
        Ok(match self {
            Self::Lines(ending) => {
                let terminator = if let LineEnding::Cr = ending { b'\r' } else { b'\n' };
                memchr::memchr(terminator, &bytes[unread.searched..]).map_or(Cut::TooFew, |at| {
                    let line = &bytes[..unread.searched + at];
                    let bare = line.strip_suffix(b"\r").or(line.strip_prefix(b"\n"));
                    whole(&[bare.unwrap_or(line)], line.len() + 1)
                })
            }
            Self::Delimiter(delimiter) => {
                let from = unread.searched.saturating_sub(delimiter.len());
                memchr::memmem::find(&bytes[from..], delimiter).map_or(Cut::TooFew, |at| {
                    whole(&[&bytes[..from + at]], from + at + delimiter.len())
                })
            }
            Self::Length { length, offset, adjust } => {
                let (head, rest) = bytes.split_at((*offset).min(bytes.len()));
                let Some((count, rest)) = length.read(rest) else { return Ok(Cut::TooFew) };
                match usize::try_from(count + i128::from(*adjust)) {
                    Ok(count @ ..=MAX_FRAME) => {
                        rest.split_at_checked(count).map_or(Cut::TooFew, |(own, after)| {
                            whole(&[head, own], bytes.len() - after.len())
                        })
                    }
                    Ok(_) => Cut::TooLong,
                    Err(_) => Cut::Malformed(format!("has the impossible length {count}")),
                }
            }
            Self::Layouts(layouts) => match Layout::shortest(layouts, bytes) {
                Some(length) => whole(&[&bytes[..length]], length),
                None => Cut::TooFew,
            },
            Self::Datagrams => whole(&[bytes], bytes.len()),
            Self::Codec(codec) => codec.cut(bytes, frame)?,
            Self::Mqtt(_) => mqtt::cut(bytes, frame)?,
            Self::HttpClient { .. } => http::cut_response(unread, frame),
            Self::HttpServer => http::cut_request(unread, frame),
        })
    }
}

fn delimit(body: &[u8], delimiter: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
    let message = [body, delimiter].concat();
    if memchr::memmem::find(&message, delimiter) != Some(body.len()) {
        return Err("it contains the delimiter".into());
    }
    out.extend(message);
    Ok(())
}

fn prefix(
    body: &[u8],
    length: Integer,
    offset: usize,
    adjust: i32,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let (head, rest) = body.split_at_checked(offset).ok_or("it is shorter than `offset`")?;
    out.extend(head);
    length.write(rest.len() as i128 - i128::from(adjust), out)?;
    out.extend(rest);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bodies in a stream that arrives `step` bytes at a time.
    fn bodies(framing: &Framing, stream: &[u8], step: usize) -> Vec<Vec<u8>> {
        let (mut found, mut buffer, mut searched) = (Vec::new(), Vec::new(), 0);
        for chunk in stream.chunks(step) {
            buffer.extend(chunk);
            while searched < buffer.len() {
                let mut frame = Frame::default();
                let unread = Unread { bytes: &buffer, searched, is_all: false, is_bodiless: false };
                match framing.cut(&unread, &mut frame).unwrap() {
                    Cut::TooFew => searched = buffer.len(),
                    Cut::TooLong => panic!("too long"),
                    Cut::Malformed(why) => panic!("{why}"),
                    cut @ (Cut::Frame(used) | Cut::Skip(used)) => {
                        found.extend(matches!(cut, Cut::Frame(_)).then_some(frame.body));
                        (searched, _) = (0, buffer.drain(..used));
                    }
                }
            }
        }
        found
    }

    #[test]
    fn messages_survive_however_the_stream_is_split() {
        let length = |name, offset, adjust| Framing::Length {
            length: Integer::named(name).unwrap(),
            offset,
            adjust,
        };
        let client = || Framing::HttpClient { host: "h".into(), path: "/".into() };
        let same: [&dyn Fn() -> Framing; 6] = [
            &|| Framing::Lines(LineEnding::Crlf),
            &|| Framing::Delimiter(b"<>".into()),
            &|| length("varint", 1, 0),
            &|| length("u16le", 0, -2),
            &|| length("u32", 2, 0),
            &|| Framing::Mqtt(Some("t".into())),
        ];
        let pairs = same.iter().map(|new| (new(), new()));
        let http = [(client(), Framing::HttpServer), (Framing::HttpServer, client())];
        let sent = [b"ab".to_vec(), vec![b'x'; 300], b"<<c".to_vec()];
        for (writer, reader) in pairs.chain(http) {
            let mut stream = Vec::new();
            sent.iter().for_each(|body| writer.wrap(&Frame::of(&**body), &mut stream).unwrap());
            for step in [1, 2, 3, 7, 1000] {
                assert_eq!(bodies(&reader, &stream, step), sent);
            }
        }
    }

    #[test]
    fn a_chunked_response_follows_an_interim_one() {
        let stream =
            b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n\
                       2\r\nab\r\n1;x\r\nc\r\n0\r\nT: v\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n";
        let client = Framing::HttpClient { host: "h".into(), path: "/".into() };
        for step in [1, 5, 1000] {
            assert_eq!(bodies(&client, stream, step), [&b"abc"[..], b""]);
        }
    }

    #[test]
    fn a_message_cannot_hold_its_delimiter() {
        let wrapped = Framing::Delimiter(b"aa".into()).wrap(&Frame::of("ba"), &mut Vec::new());
        assert!(wrapped.unwrap_err().to_string().contains("contains the delimiter"));
    }
}
