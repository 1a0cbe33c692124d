//! Objects and conditionally committed records on S3, R2, GCS or a directory.
