"""A proxy on loopback in front of a local server. It can speak TLS, and can watch, change or drop what clients send."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def relay(target_port, tls=None, on_request=lambda _: None, on_reply=lambda _: None):
    """Gives its port. Each hook may return other bytes to send, and an OSError from it closes the connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", target_port)) as server:
                client = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with client:
                    while True:
                        source = select.select([client, server], [], [])[0][0]
                        data = source.recv(1 << 16)
                        if not data:
                            return
                        hook, receiver = (on_request, server) if source is client else (on_reply, client)
                        receiver.sendall(hook(data) or data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()
