fn main() -> std::process::ExitCode {
    cleavecc::main()
}
