//! Request, reply and error types of the pubgate HTTP API.
