//! The gateway over HTTP, as its callers see it.

mod access;
mod bursts;
mod collection;
mod cost;
mod damage;
mod document;
mod freshness;
mod import;
mod leases;
mod limits;
mod metrics;
mod objects;
mod operators;
mod publishing;
mod requests;
mod teams;
