"""A pod as the kubelet lays it out with the cgroupfs driver, under a root that PMUSYS_HOST_ROOT can name."""

import os

UID = "0f6c3a52-7d1e-4b89-a3c4-5e2f9b8d7a61"


class Pod:
    """It is shop/web-7d9f."""

    def __init__(self, root, cgroup):
        self.root = root
        self.logs = f"var/log/pods/shop_web-7d9f_{UID}"
        for folder in ("var/log/containers", self.logs):
            (root / folder).mkdir(parents=True)
        self.top = cgroup()
        self.cgroup = cgroup(cgroup(self.top, "kubepods"), f"pod{UID}")

    def link_log(self, container, identifier):
        os.symlink(f"/{self.logs}/{container}/0.log",
                   self.root / f"var/log/containers/web-7d9f_shop_{container}-{identifier}.log")
