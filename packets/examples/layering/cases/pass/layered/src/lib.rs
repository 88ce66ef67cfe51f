mod cli;
mod model;
mod store;
