//! Connects through the proxy that the usual variables name, and never for this machine itself.

use std::{
    error::Error,
    io,
    net::IpAddr,
    pin::Pin,
    sync::LazyLock,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use http::{HeaderValue, Uri, uri::Scheme};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::{
    client::{
        legacy::connect::{Connected, Connection, HttpConnector, proxy::Tunnel},
        proxy::matcher::{Intercept, Matcher},
    },
    rt::TokioIo,
};
use tokio::net::TcpStream;
use tower_service::Service;

#[derive(Clone)]
pub struct Connector(pub HttpConnector);

static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

fn proxy_for(target: &Uri) -> Option<Intercept> {
    let host = target.host()?.trim_matches(['[', ']']).to_lowercase();
    let is_own = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    let is_local = host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own);
    PROXIES.intercept(target).filter(|proxy| !is_local && proxy.uri().scheme() == Some(&Scheme::HTTP))
}

/// The `Proxy-Authorization` of a request that is not tunnelled, and so has to carry it itself.
pub fn authorization(target: &Uri) -> Option<HeaderValue> {
    proxy_for(target).filter(|_| target.scheme() == Some(&Scheme::HTTP))?.basic_auth().cloned()
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Stream, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), Self::Error>> {
        self.0.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let (mut tcp, proxy) = (self.0.clone(), proxy_for(&target));
        Box::pin(async move {
            Ok(match proxy {
                None => Stream { tcp: tcp.call(target).await?, is_forwarded: false },
                Some(proxy) if target.scheme() == Some(&Scheme::HTTP) => {
                    Stream { tcp: tcp.call(proxy.uri().clone()).await?, is_forwarded: true }
                }
                Some(proxy) => {
                    let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                    let mut tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                    Stream { tcp: tunnel.call(target).await?, is_forwarded: false }
                }
            })
        })
    }
}

pub struct Stream {
    tcp: TokioIo<TcpStream>,
    /// Whether a proxy reads its requests, which then name their whole URL.
    is_forwarded: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        self.tcp.connected().proxy(self.is_forwarded)
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.tcp.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}
