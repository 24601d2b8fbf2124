"""Debian's ClickHouse, on loopback, in a folder of its own: one server, or the shards of a cluster.

    with servers(tmp_path) as [server]:              # server.url, server.sql("SELECT 1")
    with servers(tmp_path, shards=2) as [one, two]:  # they form the cluster CLUSTER
        two.stop()
        two.start()
"""
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from toolchain import CACHE

SERVER = CACHE / "clickhouse/usr/sbin/clickhouse-server"
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
CLUSTER = "fleet"
USER, PASSWORD = "pusher", "s3cret-word"  # beside `default`, which has no password
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

USERS = f"""<yandex>
<profiles><default><background_pool_size>2</background_pool_size>
<background_schedule_pool_size>2</background_schedule_pool_size>
<connect_timeout_with_failover_ms>30000</connect_timeout_with_failover_ms></default></profiles>
<quotas><default/></quotas>
<users>
<default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default>
<{USER}><password>{PASSWORD}</password><networks><ip>127.0.0.1</ip></networks>
<profile>default</profile><quota>default</quota></{USER}>
</users></yandex>"""


def hold_port(held: ExitStack) -> int:
    """A free port. It stays bound, without listening, so that nobody else is given it while its server is down."""
    holder = held.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def ask(url: str, statement: str) -> str:
    try:
        with DIRECT.open(url, statement.encode(), timeout=600) as answer:
            return str(answer.read().decode(errors="replace"))
    except urllib.error.HTTPError as refusal:
        raise RuntimeError(refusal.read().decode(errors="replace")) from None


class Server:
    def __init__(self, folder: Path, held: ExitStack) -> None:
        self.folder = folder
        self.port, self.native_port, self.replication_port = (hold_port(held) for _ in range(3))
        self.url = f"http://127.0.0.1:{self.port}"
        self.process: Optional["subprocess.Popen[bytes]"] = None

    def configure(self, more: str) -> None:
        self.folder.mkdir(parents=True)
        (self.folder / "users.xml").write_text(USERS)
        (self.folder / "config.xml").write_text(f"""<yandex>
<logger><level>warning</level><log>{self.folder}/server.log</log></logger>
<listen_host>127.0.0.1</listen_host><http_port>{self.port}</http_port><tcp_port>{self.native_port}</tcp_port>
<interserver_http_host>127.0.0.1</interserver_http_host>
<interserver_http_port>{self.replication_port}</interserver_http_port>
<path>{self.folder}/data/</path><tmp_path>{self.folder}/tmp/</tmp_path><users_config>users.xml</users_config>
<default_profile>default</default_profile><mark_cache_size>268435456</mark_cache_size><timezone>Asia/Tokyo</timezone>
{more}</yandex>""")

    def launch(self) -> None:
        if not SERVER.exists():
            raise RuntimeError(f"{SERVER} is missing: run scripts/setup.sh test")
        with open(self.folder / "output.log", "ab") as log:
            self.process = subprocess.Popen([SERVER, f"--config-file={self.folder}/config.xml"], cwd=self.folder,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def await_answer(self) -> None:
        deadline = time.monotonic() + 180
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.sql("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        logs = "".join(log.read_text() for log in self.folder.glob("*.log"))
        raise RuntimeError(f"ClickHouse did not start:\n{logs}")

    def start(self) -> None:
        """Again, after `stop`, with the same ports and data."""
        self.launch()
        self.await_answer()

    def stop(self) -> None:
        """As a crash does."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def sql(self, statement: str) -> str:
        return ask(self.url, statement)


@contextmanager
def zookeeper(folder: Path) -> Iterator[str]:
    """Debian's ZooKeeper. Gives the `more` with which servers use it."""
    if not ZOOKEEPER.exists():
        raise RuntimeError(f"{ZOOKEEPER} is missing: run scripts/setup.sh zookeeper")
    with ExitStack() as held:
        port = hold_port(held)
        (folder / "zoo.cfg").write_text(f"dataDir={folder}/zookeeper\nclientPortAddress=127.0.0.1\nclientPort={port}\n"
                                        "admin.enableServer=false\nforceSync=no\npreAllocSize=1024\n")
        process = held.enter_context(subprocess.Popen(
            ["java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true", "-cp", ZOOKEEPER,
             "org.apache.zookeeper.server.ZooKeeperServerMain", folder / "zoo.cfg"], stdin=subprocess.DEVNULL))
        held.callback(process.kill)
        deadline = time.monotonic() + 180
        while not is_serving(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("ZooKeeper did not start")
            time.sleep(0.1)
        yield (f"<zookeeper><node><host>127.0.0.1</host><port>{port}</port></node></zookeeper>"
               "<distributed_ddl><path>/clickhouse/ddl</path></distributed_ddl>")


def is_serving(port: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
            connection.sendall(b"srvr")
            return b"Mode:" in connection.makefile("rb").read()
    except OSError:
        return False


@contextmanager
def servers(folder: Path, shards: int = 1, replicas: int = 1, more: str = "") -> Iterator[List[Server]]:
    """The replicas of the first shard come first. `more` is added to the configuration of each."""
    with ExitStack() as held:
        made = [Server(folder / f"clickhouse-{number + 1}", held) for number in range(shards * replicas)]
        members = [f"<replica><host>127.0.0.1</host><port>{server.native_port}</port></replica>" for server in made]
        layout = "".join("<shard><internal_replication>true</internal_replication>"
                         f"{''.join(members[first:first + replicas])}</shard>"
                         for first in range(0, len(made), replicas))
        for number, server in enumerate(made):
            server.configure(f"<remote_servers><{CLUSTER}>{layout}</{CLUSTER}></remote_servers><macros>"
                             f"<shard>{number // replicas}</shard><replica>{number}</replica></macros>{more}")
            held.callback(server.stop)
            server.launch()
        for server in made:
            server.await_answer()
        yield made


@contextmanager
def proxy(server: Server, instead: Callable[[str], Optional[Tuple[int, Dict[str, str], bytes]]]) -> Iterator[str]:
    """Gives its URL. It passes a request on, unless `instead` has a status, headers and a body for its target."""
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, headers, said = instead(self.path) or self.pass_on(body)
            self.send_response(status)
            for name, value in {"Content-Length": str(len(said)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(said)

        def pass_on(self, body: bytes) -> Tuple[int, Dict[str, str], bytes]:
            try:
                with DIRECT.open(server.url + self.path, body, timeout=600) as answer:
                    return 200, {}, answer.read()
            except urllib.error.HTTPError as refusal:
                return refusal.code, {}, refusal.read()

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()
