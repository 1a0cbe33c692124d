//! The catalog crate through its public interface, a module for each topic.

mod analysis;
mod authoring;
mod hosting;
mod plan;
mod reading;
mod rules;
mod sources;
mod support;
