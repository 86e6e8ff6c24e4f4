"""The test machines: an architecture, one of Debian's kernels, and how it is booted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    debian: str
    cpu: str  # as the compiler, meson and QEMU call it
    console: str
    virtio_serial: str
    qemu_options: str
    kernel_options: str = ""

    @property
    def programs(self):
        return f"qemu-system-{self.cpu}", f"{self.cpu}-linux-gnu-gcc", "cpio", "apt-get"


# QEMU's PMU counts instructions only with -icount, which runs one CPU at a time. With page table isolation it
# empties its TLB at each syscall, which then takes seven times as long.
ARM64 = Architecture("arm64", "aarch64", "ttyAMA0", "virtio-serial-device",
                     "-M virt -cpu cortex-a57 -icount shift=0,sleep=off", "kpti=0 init_on_alloc=0")
# No PMU, but its timers interrupt wherever real time finds it. Its CPUs take turns too: with a thread for each,
# QEMU 7.2 now and then keeps a stale translation of code that the kernel has patched, and the guest hangs.
X86_64 = Architecture("amd64", "x86_64", "ttyS0", "virtio-serial-pci",
                      "-accel tcg,thread=single -cpu max", "tsc=reliable")


@dataclass(frozen=True)
class Machine:
    architecture: Architecture
    package: str  # the one that always depends on Debian's current build of the kernel
    unstable: bool = False  # whether it comes from Debian unstable
    cpus: int = 2
    kernel_options: str = ""
    has_podman: bool = False


WITH_PMU = {
    "6.1": Machine(ARM64, "linux-image-cloud-arm64", has_podman=True),
    "6.12": Machine(ARM64, "linux-image-6.12-cloud-arm64"),
}
PREEMPTING = {
    "x86-6.1": Machine(X86_64, "linux-image-amd64", kernel_options="preempt=full"),
    "x86-6.12": Machine(X86_64, "linux-image-6.12-amd64", cpus=8, kernel_options="preempt=full nohz_full=7"),
    "x86-6.12-rt": Machine(X86_64, "linux-image-6.12-rt-amd64"),
    "x86-unstable": Machine(X86_64, "linux-image-amd64", unstable=True),
}
MACHINES = WITH_PMU | PREEMPTING
