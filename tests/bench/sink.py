"""sink.py PORT [LOG]: acknowledges every request, once its body is synced to the log if any."""

import os
import re
import socket
import sys
import threading

LARGEST_BODY = 8 << 20


def serve(client: socket.socket, log: int | None) -> None:
    body = memoryview(bytearray(LARGEST_BODY))
    with client:
        while head := client.recv(4096, socket.MSG_PEEK).partition(b"\r\n\r\n")[0]:
            client.recv(len(head) + 4)
            length = int(re.findall(rb"Content-Length: (\d+)", head)[0])
            if length:
                client.recv_into(body, length, socket.MSG_WAITALL)
            if log is not None:
                os.write(log, body[:length])
                os.fdatasync(log)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def main() -> None:
    log = os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT | os.O_APPEND) if sys.argv[2:] else None
    with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as listener:
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0], log)).start()


if __name__ == "__main__":
    main()
