//! TRON's virtual clock: mutexes and conditions for a program's threads, over one connection each.
//! Time passes only while every active thread waits.

use std::net::TcpListener;

use hashbrown::HashMap;
use tioco_model::Nanos;
use tioco_model::time::{MICROSECOND, SECOND};

use super::peer::{Fields, Peer};

const SUCCESS: i32 = 0;
const ERROR: i32 = 64;
const TIMED_OUT: i32 = 65;
const INVALID: i32 = 68;

enum Request {
    Activate(bool),
    Create { is_mutex: bool },
    Destroy(i32),
    Lock(i32),
    Unlock(i32),
    Wait { condition: i32, mutex: i32, until: Option<Nanos> },
    Signal { condition: i32, most: usize },
    Time,
    Quit,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    Waiting {
        condition: i32,
        mutex: i32,
        until: Option<Nanos>,
    },
    /// It gets `code` once it has the mutex.
    Locking {
        mutex: i32,
        code: i32,
    },
}

pub(super) struct Thread {
    pub peer: Peer,
    name: Option<String>,
    is_active: bool,
    state: State,
    /// When it began to wait or lock, so that the first to come is served first.
    turn: u64,
    /// The mutexes that it holds, once for each time that it locked them.
    held: Vec<i32>,
}

pub(super) struct Clock {
    pub listener: TcpListener,
    pub threads: Vec<Thread>,
    pub now: Nanos,
    /// Whether each id is a mutex or a condition.
    is_mutex: HashMap<i32, bool>,
    last_id: i32,
    turns: u64,
}

impl Clock {
    /// `listener` does not block.
    pub fn new(listener: TcpListener) -> Self {
        Self {
            listener,
            threads: Vec::new(),
            now: 0,
            is_mutex: HashMap::new(),
            last_id: 0,
            turns: 0,
        }
    }

    pub fn accept(&mut self) {
        while let Ok(peer) = self.listener.accept().and_then(|(stream, _)| Peer::new(stream)) {
            let (state, held) = (State::Running, Vec::new());
            self.threads.push(Thread { peer, name: None, is_active: true, state, turn: 0, held });
        }
    }

    /// The name of a thread that keeps time from passing.
    pub fn busy_thread(&self) -> Option<&str> {
        let busy = self.threads.iter().find(|own| own.is_active && own.state == State::Running)?;
        Some(busy.name.as_deref().unwrap_or(""))
    }

    /// Moves to the first timeout up to `limit` and wakes those due then, or else moves to `limit`.
    pub fn advance(&mut self, limit: Nanos) -> bool {
        let timeout = |thread: &Thread| match thread.state {
            State::Waiting { until, .. } => until.filter(|&until| until <= limit),
            _ => None,
        };
        let first = self.threads.iter().filter_map(timeout).min();
        self.now = first.unwrap_or(limit).max(self.now);
        let now = self.now;
        self.wake(usize::MAX, TIMED_OUT, |_, until| until.is_some_and(|until| until <= now));
        self.serve();
        first.is_some()
    }

    /// Answers every request that has come in full and need not wait.
    pub fn serve(&mut self) {
        loop {
            let mut has_moved = self.hand_out_mutexes();
            for index in 0..self.threads.len() {
                while let Some(request) = self.threads[index].next_request(self.now) {
                    self.obey(index, request);
                    has_moved = true;
                }
            }
            let count = self.threads.len();
            self.threads.retain(|thread| !thread.peer.is_closed);
            if !has_moved && self.threads.len() == count {
                return;
            }
        }
    }

    fn obey(&mut self, index: usize, request: Request) {
        self.turns += 1;
        let thread = &mut self.threads[index];
        let is = |id: i32, is_mutex: bool| self.is_mutex.get(&id) == Some(&is_mutex);
        thread.turn = self.turns;
        match request {
            Request::Activate(is_active) => {
                thread.is_active = is_active;
                thread.peer.send_int(SUCCESS);
            }
            Request::Create { is_mutex } => {
                self.last_id = self.last_id % i32::MAX + 1;
                self.is_mutex.insert(self.last_id, is_mutex);
                thread.peer.send_int(self.last_id);
            }
            Request::Destroy(id) => _ = self.is_mutex.remove(&id),
            Request::Lock(mutex) if thread.held.contains(&mutex) => {
                thread.held.push(mutex);
                thread.peer.send_int(SUCCESS);
            }
            Request::Lock(mutex) if is(mutex, true) => {
                thread.state = State::Locking { mutex, code: SUCCESS }
            }
            Request::Unlock(mutex) => {
                let held = thread.held.iter().position(|&own| own == mutex);
                thread
                    .peer
                    .send_int(held.map(|at| thread.held.remove(at)).map_or(ERROR, |_| SUCCESS));
            }
            Request::Wait { condition, mutex, until }
                if is(condition, false) && thread.held.contains(&mutex) =>
            {
                thread.state = State::Waiting { condition, mutex, until };
            }
            Request::Lock(_) | Request::Wait { .. } => thread.peer.send_int(INVALID),
            Request::Signal { condition, most } => {
                self.wake(most, SUCCESS, |own, _| own == condition)
            }
            Request::Time => {
                let parts = [self.now / SECOND, self.now % SECOND / MICROSECOND];
                thread.peer.send(parts.map(|part| (part as i32).to_be_bytes()).as_flattened());
            }
            Request::Quit => thread.peer.is_closed = true,
            Request::Unknown => {
                thread.peer.send_int(ERROR);
                thread.peer.is_closed = true;
            }
        }
    }

    fn wake(&mut self, most: usize, code: i32, is_due: impl Fn(i32, Option<Nanos>) -> bool) {
        let due = self.threads.iter_mut().filter_map(|thread| match thread.state {
            State::Waiting { condition, mutex, until } if is_due(condition, until) => {
                Some((thread, mutex))
            }
            _ => None,
        });
        let mut due: Vec<_> = due.collect();
        due.sort_by_key(|(thread, _)| thread.turn);
        for (thread, mutex) in due.into_iter().take(most) {
            thread.state = State::Locking { mutex, code };
        }
    }

    fn hand_out_mutexes(&mut self) -> bool {
        let mut has_moved = false;
        self.threads.sort_by_key(|thread| thread.turn);
        for index in 0..self.threads.len() {
            if let State::Locking { mutex, code } = self.threads[index].state
                && !self.threads.iter().any(|thread| thread.owns(mutex))
            {
                let thread = &mut self.threads[index];
                thread.held.extend((!thread.held.contains(&mutex)).then_some(mutex));
                thread.state = State::Running;
                thread.peer.send_int(code);
                has_moved = true;
            }
        }
        has_moved
    }
}

impl Thread {
    /// A wait gives up its mutex until it is over.
    fn owns(&self, wanted: i32) -> bool {
        self.held.contains(&wanted)
            && !matches!(self.state, State::Waiting { mutex, .. } | State::Locking { mutex, .. } if mutex == wanted)
    }

    fn next_request(&mut self, now: Nanos) -> Option<Request> {
        if self.name.is_none() {
            self.name = Some(self.peer.take(|fields| fields.text())?);
        }
        if self.state != State::Running {
            None
        } else {
            self.peer.take(|fields| parse(fields, now))
        }
    }
}

fn parse(fields: &mut Fields, now: Nanos) -> Option<Request> {
    Some(match fields.byte()? {
        code @ (1 | 2) => Request::Activate(code == 2),
        code @ (3 | 7) => Request::Create { is_mutex: code == 3 },
        4 | 8 => Request::Destroy(fields.int()?),
        5 => Request::Lock(fields.int()?),
        6 => Request::Unlock(fields.int()?),
        code @ 9..=11 => {
            let (condition, mutex) = (fields.int()?, fields.int()?);
            let origin = if code == 11 { now } else { 0 };
            let until =
                if code == 9 { None } else { Some(origin + fields.microseconds()? * MICROSECOND) };
            Request::Wait { condition, mutex, until }
        }
        12 => Request::Signal { condition: fields.int()?, most: 1 },
        13 => Request::Signal { condition: fields.int()?, most: usize::MAX },
        14 => Request::Time,
        127 => Request::Quit,
        _ => Request::Unknown,
    })
}
