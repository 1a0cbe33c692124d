//! Faults that other projects have reported on object stores, each as a numbered test.

mod storage;
