"""Which system calls a job may make."""

import mmap
import os
import socket
from collections.abc import Iterator
from errno import EACCES, ENOSYS, ENOTSUP, ENOTTY, EPERM

from golemcore.adapters.outbound.sandbox.linux.seccomp import ALLOW, ASK_BROKER, Argument, Rule, fail

CLONE_NEWUSER = 0x10000000
SOCKET_TYPE = 0xF
NETLINK_ROUTE = 0
PRIO_PROCESS, IOPRIO_WHO_PROCESS = 0, 1
F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 8, 15, 0x8901, 0x8902
IOCTL_FAMILY, TERMINAL_IOCTLS, SOCKET_IOCTLS = 0xFF00, 0x5400, 0x8900
ABI_WITH_TRUNCATE, ABI_WITH_SIGNALS = 3, 6

SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
TUNING = ("prlimit64", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr")
PRIORITIES = {"setpriority": PRIO_PROCESS, "ioprio_set": IOPRIO_WHO_PROCESS}
ATTRIBUTES = ("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat", "utimensat")


def common(network: bool) -> Iterator[Rule]:
    yield from _sockets(network)
    # io_uring and clone3 take their arguments where no filter can read them. Programs fall back on ENOSYS.
    yield from _refuse(ENOSYS, "io_uring_setup", "clone3")
    # Such a file escapes both the memory cap and Landlock's execute right.
    yield from _refuse(ENOSYS, "memfd_create")
    yield from _refuse(EPERM, "keyctl", "add_key", "request_key")
    yield from _refuse(EPERM, "bpf", "perf_event_open", "userfaultfd", "syslog", "setns")
    for call in ("clone", "unshare"):
        yield Rule(call, fail(EPERM), [Argument(0, CLONE_NEWUSER, mask=CLONE_NEWUSER)])


def beside_landlock(abi: int, listed_programs: bool) -> Iterator[Rule]:
    """What namespaces and read-only mounts would cover, and Landlock does not."""
    yield from _attributes()
    yield from _other_processes()
    if abi < ABI_WITH_TRUNCATE:
        yield from _truncation()
    if abi < ABI_WITH_SIGNALS:
        yield from _signals()
    # The other families change files through a descriptor that is open only for reading, as chattr does.
    for family in (TERMINAL_IOCTLS, SOCKET_IOCTLS):
        yield Rule("ioctl", ALLOW, [Argument(1, family, mask=IOCTL_FAMILY)])
    yield from _refuse(ENOTTY, "ioctl")
    if listed_programs:
        yield Rule("mmap", ASK_BROKER, [Argument(2, mmap.PROT_EXEC, mask=mmap.PROT_EXEC)])


def _sockets(network: bool) -> Iterator[Rule]:
    if network:
        yield Rule("socket", ALLOW, [Argument(0, socket.AF_INET)])
        yield Rule("socket", ALLOW, [Argument(0, socket.AF_INET6)])
        yield Rule("socket", ALLOW, [Argument(0, socket.AF_NETLINK), Argument(2, NETLINK_ROUTE)])
    # Not a datagram pair, since either end could still send to any address.
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield Rule("socketpair", ALLOW, [Argument(0, socket.AF_UNIX), Argument(1, kind, mask=SOCKET_TYPE)])
    yield from _refuse(EACCES, "socket", "socketpair")


def _attributes() -> Iterator[Rule]:
    yield from (Rule(call, ASK_BROKER) for call in ATTRIBUTES)
    yield from _refuse(EPERM, "utime", "utimes", "futimesat")
    # cp, tar and sed carry on when told that the file system has no extended attributes.
    yield from _refuse(ENOTSUP, "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr")
    yield from _refuse(ENOTSUP, "getxattr", "lgetxattr")


def _other_processes() -> Iterator[Rule]:
    yield from _refuse(EPERM, "shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl")
    yield from _refuse(EPERM, "msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink")
    for call in TUNING:
        yield Rule(call, ALLOW, [Argument(0, 0)])
        yield Rule(call, ASK_BROKER)
    for call, one_process in PRIORITIES.items():
        yield Rule(call, ASK_BROKER, [Argument(0, one_process)])
        yield Rule(call, fail(EPERM))


def _truncation() -> Iterator[Rule]:
    yield Rule("truncate", fail(EACCES))
    yield Rule("openat2", fail(ENOSYS))
    for call, position in (("open", 1), ("openat", 2)):
        for not_writing in (os.O_RDONLY, os.O_ACCMODE):
            flags = Argument(position, os.O_TRUNC | not_writing, mask=os.O_TRUNC | os.O_ACCMODE)
            yield Rule(call, fail(EACCES), [flags])


def _signals() -> Iterator[Rule]:
    yield from (Rule(call, ASK_BROKER) for call in SIGNALS)
    yield Rule("pidfd_send_signal", fail(ENOSYS))
    # These name a process for the kernel to signal later.
    for call, command in (("fcntl", F_SETOWN), ("fcntl", F_SETOWN_EX), ("ioctl", FIOSETOWN), ("ioctl", SIOCSPGRP)):
        yield Rule(call, fail(EPERM), [Argument(1, command)])


def _refuse(error: int, *calls: str) -> Iterator[Rule]:
    return (Rule(call, fail(error)) for call in calls)
