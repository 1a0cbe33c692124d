//! Faults that other projects have reported on object stores, each as a numbered test.

mod replies;
mod stalls;
mod storage;
mod urls;
