//! Messages as HTTP/1.1 requests and responses.

use httparse::{EMPTY_HEADER, Header, Status};

use super::{Cut, Frame, MAX_FRAME, Unread};

const MAX_HEADERS: usize = 128;
pub(in crate::program) const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

pub(super) fn wrap_request(
    frame: &Frame,
    host: &str,
    path: &str,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let line = match frame.field(Frame::REQUEST).map(|own| own.split_once(' ')) {
        None => format!("POST {path} HTTP/1.1"),
        Some(Some((method, target))) if target.starts_with('/') => {
            format!("{method} {}{target} HTTP/1.1", path.trim_end_matches('/'))
        }
        Some(_) => return Err("a `request` is a method and a path, as in `GET /door`".into()),
    };
    let message = assemble(&line, frame, Some(host));
    let parsed = httparse::Request::new(&mut [EMPTY_HEADER; MAX_HEADERS]).parse(&message);
    parsed.map_err(|error| error.to_string())?;
    out.extend(message);
    Ok(())
}

pub(super) fn wrap_response(frame: &Frame, out: &mut Vec<u8>) -> Result<(), String> {
    let line = format!("HTTP/1.1 {} ", frame.field(Frame::STATUS).unwrap_or("200"));
    let message = assemble(&line, frame, None);
    let parsed = httparse::Response::new(&mut [EMPTY_HEADER; MAX_HEADERS]).parse(&message);
    parsed.map_err(|error| error.to_string())?;
    out.extend(message);
    Ok(())
}

fn assemble(line: &str, frame: &Frame, host: Option<&str>) -> Vec<u8> {
    let kind = match frame.body.trim_ascii_start().first() {
        None => None,
        Some(b'{' | b'[') => Some("application/json"),
        Some(_) => Some("text/plain; charset=utf-8"),
    };
    let length = frame.body.len().to_string();
    // A server may close an idle stream just as a request is sent, so none is used twice.
    let usual = [
        ("Host", host),
        ("Connection", Some("close")),
        ("Content-Length", (frame.field(Frame::STATUS) != Some("204")).then_some(&length)),
        ("Content-Type", kind),
    ];
    let usual = usual.into_iter().filter(|(name, _)| frame.field(name).is_none());
    let own = frame.fields.iter().filter(|(name, _)| !name.starts_with(':'));
    let headers = (usual.filter_map(|(name, value)| Some((name, value?))))
        .chain(own.map(|(name, value)| (&**name, &**value)));
    let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    [format!("{line}\r\n{headers}\r\n").as_bytes(), &frame.body].concat()
}

pub(super) fn cut_request(unread: &Unread, frame: &mut Frame) -> Cut {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let head = match request.parse(unread.bytes) {
        Ok(Status::Complete(head)) => head,
        Ok(Status::Partial) => return Cut::TooFew,
        Err(error) => return malformed(error),
    };
    let [method, target] = [request.method, request.path].map(Option::unwrap_or_default);
    frame.set(Frame::REQUEST, format!("{method} {target}"));
    note(request.headers, frame);
    cut_body(unread, head, frame).unwrap_or(Cut::Frame(head))
}

pub(super) fn cut_response(unread: &Unread, frame: &mut Frame) -> Cut {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let head = match response.parse(unread.bytes) {
        Ok(Status::Complete(head)) => head,
        Ok(Status::Partial) => return Cut::TooFew,
        Err(error) => return malformed(error),
    };
    let status = response.code.unwrap_or_default();
    frame.set(Frame::STATUS, status.to_string());
    note(response.headers, frame);
    match status {
        100..200 => Cut::Skip(head),
        _ if unread.is_bodiless || matches!(status, 204 | 304) => Cut::Frame(head),
        _ => cut_body(unread, head, frame).unwrap_or_else(|| {
            if !unread.is_all {
                return Cut::TooFew;
            }
            frame.body.extend(&unread.bytes[head..]);
            Cut::Frame(unread.bytes.len())
        }),
    }
}

fn note(headers: &[Header], frame: &mut Frame) {
    headers.iter().for_each(|own| frame.set(own.name, String::from_utf8_lossy(own.value)));
}

/// `None` if no header says where the body ends.
fn cut_body(unread: &Unread, head: usize, frame: &mut Frame) -> Option<Cut> {
    let coding = frame.field("Transfer-Encoding").map(str::to_ascii_lowercase);
    if coding.is_some_and(|coding| coding.ends_with("chunked")) {
        return Some(cut_chunks(unread.bytes, head, &mut frame.body));
    }
    let length = match frame.field("Content-Length")?.parse() {
        Ok(length @ ..=MAX_FRAME) => length,
        Ok(_) => return Some(Cut::TooLong),
        Err(_) => return Some(malformed("the Content-Length is no number")),
    };
    let Some(body) = unread.bytes[head..].get(..length) else { return Some(Cut::TooFew) };
    frame.body.extend(body);
    Some(Cut::Frame(head + length))
}

fn cut_chunks(bytes: &[u8], mut at: usize, body: &mut Vec<u8>) -> Cut {
    loop {
        let (used, size) = match httparse::parse_chunk_size(&bytes[at..]) {
            Ok(Status::Complete((used, size))) => (used, size.min(2 * MAX_FRAME as u64) as usize),
            Ok(Status::Partial) => return Cut::TooFew,
            Err(error) => return malformed(error),
        };
        at += used;
        if size == 0 {
            return match httparse::parse_headers(&bytes[at..], &mut [EMPTY_HEADER; MAX_HEADERS]) {
                Ok(Status::Complete((trailers, _))) => Cut::Frame(at + trailers),
                Ok(Status::Partial) => Cut::TooFew,
                Err(error) => malformed(error),
            };
        }
        match bytes[at..].get(..size + 2).map(|chunk| chunk.strip_suffix(b"\r\n")) {
            None => return Cut::TooFew,
            Some(None) => return malformed("a chunk is longer than it says"),
            Some(Some(chunk)) => body.extend(chunk),
        }
        at += size + 2;
    }
}

fn malformed(why: impl std::fmt::Display) -> Cut {
    Cut::Malformed(format!("is not HTTP: {why}"))
}
