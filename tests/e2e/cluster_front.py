"""Serves a cluster of its own at one address, as a load balancer would, until it is killed.

Writers take turns. In every other cluster, each write is moved into the history at once.
Arguments: a folder, the address, and the URL of a bucket.
"""

import itertools
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.cluster import Cluster


def main(folder: str, address: str, url: str) -> None:
    compacts = len(os.listdir(folder)) % 2 == 1
    with Cluster(Path(folder, str(os.getpid())), f"{url}/{os.getpid()}") as cluster:
        # The pipe closes however this process ends, and the nodes then go too.
        pids = [str(varve.process.pid) for varve in cluster.nodes]
        undertaker = ["sh", "-c", 'read -r _; kill -KILL "$@"', "sh", *pids]
        subprocess.Popen(undertaker, stdin=os.pipe()[0])
        writers = itertools.cycle(cluster.writers)

        class Front(BaseHTTPRequestHandler):
            def forward(self) -> None:
                target = cluster.reader
                if "write" in self.path.partition("?")[0]:
                    target = next(writers)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                kept = {k: v for k, v in self.headers.items() if k in KEPT}
                reply = target.request(self.command, self.path, body, kept)
                if compacts and target is not cluster.reader:
                    cluster.compact()
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(reply.body)))
                self.end_headers()
                self.wfile.write(reply.body)

            do_GET = do_POST = forward

            def log_message(self, *_: object) -> None:
                pass

        HTTPServer(("127.0.0.1", int(address.rpartition(":")[2])), Front).serve_forever()


KEPT = {"Content-Type", "Content-Encoding"}

if __name__ == "__main__":
    main(*sys.argv[1:])
