"""GPUs through the real daemons, on a made-up machine: hwloc reads XML, and NVML is mock_nvml.c."""
import glob
import json
import os
import subprocess
from pathlib import Path

import pytest

from monitored import value_of
from ports import free_address
from programs import run, until

AMD, FIRST, SECOND = "0000:03:00.0", "0000:3b:00.0", "0000:86:00.0"
CARDS = {AMD: ("0300", "1002:7480"), FIRST: ("0302", "10de:20b5"), SECOND: ("0302", "10de:20b5")}
GIB = 2 ** 30
LOST, HANGS = 15, 1000
JOBS = {"enabled": True, "only_for": "root@a"}


@pytest.fixture(scope="module")
def mock_nvml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).with_name("mock_nvml.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True)
    return folder


class Machine:
    """An AMD card with a monitor, beside two idle NVIDIA cards."""

    def __init__(self, folder):
        self.root = folder
        sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"'
        cards = "".join(f'<object type="PCIDev" pci_busid="{address}" pci_type="{kind} [{ids}] [0000:0000] 00"/>'
                        for address, (kind, ids) in CARDS.items())
        self.put("hwloc.xml", f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n'
                 f'<object type="Machine" os_index="0" allowed_cpuset="0x1" allowed_nodeset="0x1" {sets}>'
                 f'<object type="NUMANode" os_index="0" {sets}/><object type="PU" os_index="0" {sets}/>'
                 f'<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-ff]">{cards}</object>'
                 f'</object></topology>\n')
        for minor, address in enumerate([SECOND, FIRST]):
            self.put(f"proc/driver/nvidia/gpus/{address}/information",
                     f"Model: \t A100\nGPU UUID: \t GPU-5eed-{address[5:7]}\nDevice Minor: \t {minor}\n")
            self.nvidia(address)
        self.put("sys/class/kfd/kfd/topology/nodes/1/properties",
                 "simd_count 64\nlocation_id 768\ndomain 0\ndrm_render_minor 128\nunique_id 2748\n")
        self.put("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "4242\n")
        self.amd({"class": "0x030000", "unique_id": "0000000000000abc", "drm/card0/card0-DP-1/status": "connected",
                  "mem_info_vram_total": 8 * GIB, "mem_info_vram_used": GIB // 4, "gpu_busy_percent": 2})
        for name in ("stat", "meminfo", "uptime"):
            (folder / "proc" / name).symlink_to(f"/proc/{name}")

    def put(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(".new").write_text(text)
        path.with_name(".new").replace(path)

    def nvidia(self, address, error=0, busy=0, used_mib=4, display=0, mig=0, pid=0):
        if pid:
            for link in ancestors(pid):
                if not (self.root / f"proc/{link}").is_symlink():
                    (self.root / f"proc/{link}").symlink_to(f"/proc/{link}")
        self.put(f"nvml/{address}", f"{error} {busy} {used_mib} {display} {mig} {pid}\n")

    def amd(self, files):
        for name, value in files.items():
            self.put(f"sys/bus/pci/devices/{AMD}/{name}", f"{value}\n")


def ancestors(pid):
    while pid:
        yield pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.fixture
def machine(tmp_path, mock_nvml, monkeypatch):
    made = Machine(tmp_path / "machine")
    monkeypatch.setenv("HWLOC_XMLFILE", str(made.root / "hwloc.xml"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_nvml))
    monkeypatch.setenv("MOCK_NVML", str(made.root / "nvml"))
    return made


def start(bench, machine, **keys):
    site = bench.site(probe={"root": str(machine.root)}, sample="100ms", **keys)
    for daemon in site:
        daemon.start()
    client = bench.client(site[0])
    client.await_host("n1")
    return site[2], client


def lease(client, name, gpus=1):
    told = until(lambda: (got := client.json("lease", "--id", name, "--gpu", gpus, status=None))["ok"] and got,
                 "a lease")
    return told["hosts"][0]["gpu_ids"]


def devices(client):
    return client.json("explain", "n1", "--gpu", "1")["gpus"]["devices"]


def test_a_gpu_that_its_owner_uses_is_not_granted(bench, machine):
    machine.nvidia(FIRST, busy=97, used_mib=40960, pid=os.getpid())
    agent, client = start(bench, machine, http={"listen": free_address()})
    assert lease(client, "one") == [1]
    client.await_host("n1", gpus_total=2, gpus_free=0, gpus_used=1, gpu_type="nvidia-20b5")
    assert not client.json("lease", "--gpu", "1", status=3)["ok"]
    assert "0 / 2, 1 in use" in client.run("hosts").stdout
    told = client.json("explain", "n1", "--gpu", "1")
    first, second = told["gpus"].pop("devices")
    assert told["gpus"] == {"asked": 1, "total": 2, "free_now": 1, "quote": 1, "leased": 1, "room": 0}
    assert (told["reason"], first["state"], second["state"]) == ("gpu", "used", "leased")
    assert (first["address"], first["busy"], first["mem_used"], first["mem_total"]) == (FIRST, 0.97, 40 * GIB, 80 * GIB)
    assert "in use by others" in client.run("explain", "n1", "--gpu", "1").stdout
    assert value_of(agent, "ogive_gpus", state="used") == 1
    assert value_of(agent, "ogive_gpu_busy_ratio", gpu="0") == 0.97
    assert value_of(agent, "ogive_gpu_memory_bytes", gpu="0", state="used") == 40 * GIB


def test_a_job_gets_only_gpus_that_exist_and_its_use_is_not_the_owners(bench, machine, tmp_path):
    agent, client = start(bench, machine, slot="1s", jobs=JOBS)
    client.await_host("n1", gpus_total=2, gpus_free=2)
    show = 'echo "$OGIVE_GPUS $CUDA_VISIBLE_DEVICES [${ROCR_VISIBLE_DEVICES-unset}]"'
    assert client.run("run", "--gpu", "2", "--", "sh", "-c", show).stdout == "0,1 GPU-5eed-3b,GPU-5eed-86 []\n"

    marker = f"{os.getpid()}.125"
    job = json.loads(client.run("submit", "--json", "--wait", "0", "--gpu", "2", "--", "sleep", marker).stdout)
    machine.nvidia(FIRST, busy=100, used_mib=9000, pid=until(lambda: pid_of("sleep", marker), "the job"))
    machine.nvidia(SECOND, busy=100, used_mib=9000, pid=os.getpid())
    first, second = until(lambda: (rows := devices(client))[1]["free_share"] not in (None, 1) and rows, "a used slot")
    assert (first["busy"], first["free_share"]) == (1, 1)
    client.run("cancel", job["id"])
    until(lambda: not pid_of("sleep", marker), "the end of the job")


def pid_of(*words):
    for path in map(Path, glob.glob("/proc/[0-9]*/cmdline")):
        try:
            if path.read_bytes().split(b"\0")[:-1] == [word.encode() for word in words]:
                return int(path.parent.name)
        except OSError:
            continue


def test_the_config_names_the_gpus_and_amd_is_measured(bench, machine):
    machine.put(f"proc/driver/nvidia/gpus/{SECOND}/information", "GPU UUID: \t GPU-????????\nDevice Minor: \t 0\n")
    agent, client = start(bench, machine, gpu_devices=["GPU-5eed-86"], jobs=JOBS)
    client.await_host("n1", gpus_total=1, gpus_free=1)
    assert [gpu["id"] for gpu in devices(client)] == [1]

    agent.keys["gpu_devices"] = ["03:00.0"]
    agent.reload()
    client.await_host("n1", gpus_total=1, gpus_free=1, gpu_type="amd-7480")
    show = 'echo "$OGIVE_GPUS [$CUDA_VISIBLE_DEVICES] $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"'
    assert client.run("run", "--gpu", "1", "--", "sh", "-c", show).stdout == "2 [] GPU-0000000000000abc 0\n"
    machine.amd({"gpu_busy_percent": 80})
    client.await_host("n1", gpus_free=0)


@pytest.mark.parametrize("keys, message", [
    ({"gpu_devices": [3]}, "gpu_devices: this host has no GPU '3'; name each by its number (0 to 2), UUID or PCI"),
    ({"gpu_devices": [1, "00000000:86:00.0"]}, "'00000000:86:00.0' names GPU 1 a second time"),
    ({"gpu_devices": [0], "gpus": 1}, "leave out 'gpus'"),
])
def test_a_wrong_choice_of_gpus_is_refused(bench, machine, keys, message):
    assert message in bench.site(**keys)[2].fails_to_start(2)


def test_a_gpu_that_cannot_be_measured_is_granted_only_on_the_admins_word(bench, machine, monkeypatch, tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_text("no library\n" * 20)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    agent, client = start(bench, machine)
    assert not client.json("match", "--gpu", "1", status=3)["ok"]
    client.await_host("n1", gpus_free=0, gpus_unmeasured=2)
    agent.await_log("cannot measure GPU 1: cannot load NVML")
    agent.keys["gpu_assume_idle"] = True
    agent.reload()
    assert lease(client, "both", 2) == [0, 1]


def test_a_driver_that_hangs_does_not_stop_the_agent(bench, machine):
    machine.nvidia(FIRST, error=HANGS)
    agent, client = start(bench, machine)
    client.await_host("n1", gpus_free=0, gpus_unmeasured=2)
    until(lambda: client.json("match", "--memory", "16Mi", status=None)["ok"], "a match")


@pytest.mark.parametrize("figures, state, problem", [
    ({"busy": 3, "used_mib": 300}, "free", None),
    ({"pid": 1}, "used", None),
    ({"used_mib": 2000}, "used", None),
    ({"busy": 40}, "used", None),
    ({"display": 1}, "display", None),
    ({"mig": 1}, "unmeasured", "it is split into MIG instances"),
    ({"error": LOST}, "unmeasured", "NVML cannot read its load: GPU is lost"),
])
def test_probe_shows_each_gpu(machine, figures, state, problem):
    machine.nvidia(SECOND, **figures)
    gpus = json.loads(run("cnagent", "probe", "--for", "20ms", "--json").stdout)["gpu_devices"]
    assert [(gpu["address"], gpu["offered"]) for gpu in gpus] == [(FIRST, True), (SECOND, True), (AMD, False)]
    assert (gpus[0]["state"], gpus[1]["state"], gpus[1]["problem"]) == ("free", state, problem)
    assert gpus[1]["uuid"] == "GPU-5eed-86"
