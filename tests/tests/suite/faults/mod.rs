//! The guarantees under faults: at every store call, in chosen races, and through whole outages.

mod matrix;
mod operations;
mod outages;
mod races;
mod setup;
