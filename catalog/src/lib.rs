//! Read, check, write and compare VGI catalog snapshots.
