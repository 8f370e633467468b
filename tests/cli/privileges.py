"""A view with no file traces the machine. A mistake in a test run by root must not do that."""

import ctypes
import os
import re
import subprocess

PR_CAPBSET_DROP = 24
CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 21, 38, 39
TRACING = (CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF)


def children_may_trace():
    status = subprocess.check_output(["cat", "/proc/self/status"], text=True)
    permitted = int(re.search(r"^CapPrm:\s+(\w+)", status, re.M)[1], 16)
    return any(permitted >> capability & 1 for capability in TRACING)


def withhold_from_children():
    if os.geteuid() == 0:
        for capability in TRACING:
            ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0)
