//! Parses PTX and lowers it to typed micro-ops.
