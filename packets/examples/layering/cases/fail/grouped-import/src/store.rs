use crate::{
    model::Item,
    cli::Options,
};
