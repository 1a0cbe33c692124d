//! Answers the calls of VGI clients that attach to a hosted catalog, or to a worker through the
//! proxy.
//!
//! Any replica answers any call, and every call is authorized by its own credentials, so a handle
//! grants nothing at the gateway.

mod decompress;
mod delivery;
mod handle;
mod hosted;
mod proxy;
mod renderings;

use pubgate_catalog::rpc::server::Error as RpcError;

pub(crate) use self::decompress::{MAX_CALL_BYTES, decompress, too_large};
pub(crate) use self::delivery::{Accepts, Delivery, Reply};
pub(crate) use self::hosted::HostedCatalogs;
pub(crate) use self::proxy::{Answer, ProxiedWorker, ProxyServices};
pub(crate) use self::renderings::Renderings;
use crate::error::Error;

/// Converts a service error to a VGI RPC error.
pub(crate) fn rpc_error(error: Error) -> RpcError {
    match error {
        Error::InvalidRequest(_) => RpcError::invalid_argument(error),
        Error::Busy { .. } | Error::TooLarge { .. } => RpcError::resource_exhausted(error),
        Error::Store(_) if error.is_transient() => {
            RpcError::unavailable(format_args!("{error}; try again shortly"))
        }
        Error::Store(_) => {
            RpcError::unavailable(format_args!("{error}; an operator has to repair it"))
        }
        _ => RpcError::internal(error),
    }
}
