"""Imitates Telegraf: the lines of its host inputs, and the requests of its InfluxDB outputs."""

import gzip

from harness.connection import Reply
from harness.service import Service

INTERVAL_SECONDS = 10
WRITE_TARGETS = {
    "influxdb": "/write?db=telegraf",
    "influxdb_v2": "/api/v2/write?bucket=telegraf&org=",
    "influxdb_v3": "/api/v3/write_lp?db=telegraf",
}
_HEADERS = {
    "User-Agent": "Telegraf",
    "Content-Type": "text/plain; charset=utf-8",
    "Content-Encoding": "gzip",
    "Accept-Encoding": "gzip",
}


def gather(host: str, seconds: int, step: int) -> list[str]:
    """One reading of each input, with made-up values that move with `step`."""
    busy = 10.25 + step % 7
    usage = (
        f"usage_user={busy},usage_system=2.5,usage_iowait=0.5,usage_steal=0,usage_nice=0,"
        f"usage_irq=0,usage_softirq=0.25,usage_idle={96.75 - busy}"
    )
    readings = [
        f"cpu,cpu=cpu0,host={host} {usage}",
        f"cpu,cpu=cpu-total,host={host} {usage}",
        f"mem,host={host} total=8589934592i,used=2147483648i,free=4294967296i,cached=2013265920i,"
        "buffered=134217728i,available=6442450944i,used_percent=25,available_percent=75",
        f"swap,host={host} total=1073741824i,used=0i,free=1073741824i,used_percent=0",
        f"swap,host={host} in=0i,out=0i",
        f"system,host={host} load1=0.42,load5=0.35,load15=0.3,n_cpus=1i,n_users=1i",
        f"system,host={host} uptime={3600 + step * INTERVAL_SECONDS}i",
        f'system,host={host} uptime_format=" 1:{step // 6:02}"',
        f"disk,device=sda1,fstype=ext4,host={host},mode=rw,path=/ total=100000000000i,"
        "used=40000000000i,free=60000000000i,used_percent=40,inodes_total=6000000i,"
        "inodes_used=300000i,inodes_free=5700000i",
        f"diskio,host={host},name=sda reads={step * 3}i,writes={step * 40}i,"
        f"read_bytes={step * 12288}i,write_bytes={step * 163840}i,io_time={step * 25}i",
        f"net,host={host},interface=eth0 bytes_recv={step * 90000}i,bytes_sent={step * 30000}i,"
        "err_in=0i,err_out=0i,drop_in=0i,drop_out=0i",
        f"processes,host={host} running=1i,sleeping=120i,blocked=0i,zombies=0i,total=121i",
        f"kernel,host={host} context_switches={step * 9000}i,processes_forked={step * 4}i",
    ]
    return [f"{reading} {seconds}000000000" for reading in readings]


def history(host: str, end: int, steps: int) -> list[str]:
    start = end - (steps - 1) * INTERVAL_SECONDS
    return [
        line
        for step in range(steps)
        for line in gather(host, start + step * INTERVAL_SECONDS, step)
    ]


def flush(server: Service, output: str, lines: list[str]) -> Reply:
    body = gzip.compress("".join(f"{line}\n" for line in lines).encode())
    with server.connect() as connection:
        return connection.post_chunked(WRITE_TARGETS[output], body, _HEADERS)
