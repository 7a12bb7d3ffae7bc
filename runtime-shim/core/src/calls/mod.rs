//! The operations: methods of [`Call`](crate::Call), in a file for each subject.

mod array;
mod capture;
mod device;
mod event;
mod executable;
mod family;
mod mapping;
mod memory;
mod module;
mod pool;
mod stream;
mod submit;
mod transfer;
mod user_object;

pub use capture::CaptureStatus;
pub use transfer::Timing;
