//! Publish VGI catalogs through pubgate and follow their pointers.
