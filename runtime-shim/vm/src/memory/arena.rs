//! The address space behind allocations: a lower half that holds the bytes, and above it a mirror
//! that holds nothing.

use std::io;
use std::ops::Range;

use cleave_base::x86_64::HUGE_PAGE;

use super::system::{Reservation, address_space_limit};

pub struct Arena {
    pub reservation: Reservation,
    /// The host addresses that allocations may have.
    pub usable: Range<u64>,
    /// The bit that is set in the mirror's addresses; 0 if there was no room for a mirror.
    pub mirror: u64,
}

impl Arena {
    /// Reserves room for `wanted` bytes. Where `ulimit -v` forbids that, it does without the mirror
    /// and takes what it can have.
    pub fn reserve(wanted: u64) -> io::Result<Self> {
        let (half, allowed) = (wanted.next_power_of_two(), address_space_limit() / 2);
        if 4 * half <= allowed
            && let Ok(reservation) = Reservation::new(2 * half, 2 * half)
        {
            // Compiled code tells the half from a base that may lie somewhat below its array.
            let (start, margin) =
                (reservation.range().start, (half / 16).next_multiple_of(HUGE_PAGE));
            return Ok(Self { reservation, usable: start + margin..start + half, mirror: half });
        }
        let mut length = wanted.min(allowed);
        loop {
            match Reservation::new(length - length % HUGE_PAGE, HUGE_PAGE) {
                Ok(reservation) => {
                    return Ok(Self { usable: reservation.range(), reservation, mirror: 0 });
                }
                Err(error) if length <= HUGE_PAGE => return Err(error),
                Err(_) => length /= 2,
            }
        }
    }
}
