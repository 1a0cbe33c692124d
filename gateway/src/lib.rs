//! An HTTP gateway that validates VGI catalog snapshots and publishes each once to an object store.
