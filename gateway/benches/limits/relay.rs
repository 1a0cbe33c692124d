//! A relay in front of a plain-HTTP store. It counts requests and connections, and can cut them off.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const REQUEST_LINE_END: &[u8] = b" HTTP/1.1\r\n";

#[derive(Default)]
pub(crate) struct Relay {
    pub(crate) requests: AtomicU64,
    open: AtomicU64,
    /// The most connections that were open at once.
    pub(crate) peak: AtomicU64,
    /// While set, every request goes unanswered.
    pub(crate) is_down: AtomicBool,
}

impl Relay {
    /// Starts relaying to `address` on a thread of its own, and returns the relay's URL too.
    pub(crate) fn start(address: String) -> anyhow::Result<(Arc<Self>, String)> {
        let (relay, socket) =
            (Arc::new(Self::default()), std::net::TcpListener::bind("127.0.0.1:0")?);
        let (shared, url) = (relay.clone(), format!("http://{}", socket.local_addr()?));
        socket.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let accept = async move {
            let socket = TcpListener::from_std(socket)?;
            while let Ok((caller, _)) = socket.accept().await {
                let (relay, address) = (shared.clone(), address.clone());
                tokio::spawn(async move {
                    relay.peak.fetch_max(relay.open.fetch_add(1, Relaxed) + 1, Relaxed);
                    relay.carry(caller, &address).await.ok();
                    relay.open.fetch_sub(1, Relaxed);
                });
            }
            anyhow::Ok(())
        };
        std::thread::spawn(move || runtime.block_on(accept));
        Ok((relay, url))
    }

    pub(crate) fn reset(&self) {
        self.requests.store(0, Relaxed);
        self.peak.store(self.open.load(Relaxed), Relaxed);
    }

    async fn carry(&self, mut caller: TcpStream, address: &str) -> std::io::Result<()> {
        let mut store = TcpStream::connect(address).await?;
        caller.set_nodelay(true)?;
        store.set_nodelay(true)?;
        let ((mut from_caller, mut to_caller), (mut from_store, mut to_store)) =
            (caller.split(), store.split());
        let requests = async {
            let mut buffer = vec![0; 64 << 10];
            while let read @ 1.. = from_caller.read(&mut buffer).await? {
                let lines = buffer[..read].windows(REQUEST_LINE_END.len());
                self.requests
                    .fetch_add(lines.filter(|at| *at == REQUEST_LINE_END).count() as u64, Relaxed);
                if !self.is_down.load(Relaxed) {
                    to_store.write_all(&buffer[..read]).await?;
                }
            }
            Ok(())
        };
        tokio::select! {
            ended = requests => ended,
            ended = tokio::io::copy(&mut from_store, &mut to_caller) => ended.map(drop),
        }
    }
}
