//! Online testing from end to end: the examples in-process, and the binary as a user runs it.

#[path = "../../examples/courier/courier.rs"]
mod courier;
#[path = "../../examples/leases/leases.rs"]
mod leases;
#[path = "../../examples/support/program.rs"]
mod program;
#[path = "../../examples/door/reader.rs"]
mod reader;

mod doctor;
mod examples;
mod externs;
mod faults;
mod harness;
mod in_process;
mod misbehaviour;
mod mosquitto;
mod options;
mod peers;
mod timing;
mod transports;
