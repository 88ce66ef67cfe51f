fn load() {
    super::super::cli::print();
}
