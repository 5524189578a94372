"""One node of a Ray cluster on loopback, under the launcher's safeguards. It ends with its input.

python cluster.py SCRATCH            a head without CPUs; prints its address and token
python cluster.py SCRATCH ADDRESS    a worker with three CPUs and two logical GPUs
"""

import os
import sys
from pathlib import Path

from adbench.runner.engines.launcher import start_ray

os.environ.update(RAY_health_check_period_ms="200")  # or a killed node is missed only after 15 s
scratch, *head = sys.argv[1:]
address = start_ray(Path(scratch), *head, num_cpus=0, num_gpus=0).address_info["gcs_address"]
if head:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    sizes = {"num_cpus": 3, "num_gpus": 2, "object_store_memory": 200_000_000}
    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    node = Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **sizes, **ports))
print(address, os.environ["RAY_AUTH_TOKEN"], flush=True)
sys.stdin.read()
