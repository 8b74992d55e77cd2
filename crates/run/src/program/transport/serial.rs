//! Serial ports.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use serial2::{CharSize, FlowControl, Parity, SerialPort, StopBits};
use tioco_model::Nanos;
use tioco_model::time::SECOND;

use super::{Role, Stream, Transport};
use crate::program::Patience;

pub(in crate::program) struct Serial {
    path: PathBuf,
    baud: u32,
    size: CharSize,
    parity: Parity,
    stop: StopBits,
    flow: FlowControl,
}

impl Serial {
    /// Reads `PATH`, with any of a baud rate, a format such as `7E1` and `rtscts` after commas.
    pub fn new(address: &str, directory: &Path) -> Result<Self, String> {
        let mut parts = address.split(',').map(str::trim);
        let mut serial = Self {
            path: directory.join(parts.next().unwrap_or_default()),
            baud: 115_200,
            size: CharSize::Bits8,
            parity: Parity::None,
            stop: StopBits::One,
            flow: FlowControl::None,
        };
        for part in parts {
            serial.set(&part.to_ascii_lowercase()).ok_or_else(|| {
                format!("`{part}` is not a baud rate, a format such as `8N1`, or `rtscts`")
            })?;
        }
        Ok(serial)
    }

    fn set(&mut self, option: &str) -> Option<()> {
        match option.as_bytes() {
            b"rtscts" => self.flow = FlowControl::RtsCts,
            &[size, parity @ (b'n' | b'e' | b'o'), stop] => {
                self.size = size.wrapping_sub(b'0').try_into().ok()?;
                self.stop = stop.wrapping_sub(b'0').try_into().ok()?;
                self.parity = match parity {
                    b'n' => Parity::None,
                    b'e' => Parity::Even,
                    _ => Parity::Odd,
                };
            }
            _ => self.baud = option.parse().ok().filter(|&baud| baud > 0)?,
        }
        Some(())
    }
}

impl Transport for Serial {
    fn role(&self) -> Role {
        Role::Medium
    }

    fn open(&self, _: &Patience) -> io::Result<Stream> {
        let port = SerialPort::open(&self.path, |mut settings: serial2::Settings| {
            settings.set_raw();
            settings.set_baud_rate(self.baud)?;
            settings.set_char_size(self.size);
            settings.set_parity(self.parity);
            settings.set_stop_bits(self.stop);
            settings.set_flow_control(self.flow);
            // A port keeps these from its last user, and a cable may well have no carrier line.
            settings.as_termios_mut().c_cflag |= libc::CLOCAL | libc::CREAD;
            Ok(settings)
        })?;
        port.discard_input_buffer()?;
        let port = OwnedFd::from(port);
        rustix::io::ioctl_fionbio(&port, true)?;
        let bits =
            1 + self.size.as_u8() + u8::from(self.parity != Parity::None) + self.stop.as_u8();
        let byte_time = Nanos::from(bits) * SECOND / Nanos::from(self.baud);
        Ok(Stream::Serial { port: port.into(), byte_time })
    }
}
