fn main() {
    // The headers are embedded by a macro, which cargo cannot see through.
    println!("cargo::rerun-if-changed=include");
}
