"""Turns rules about system calls into the BPF program that the kernel runs on each call."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from golemcore.adapters.outbound.sandbox.linux import kernel, syscalls

ALLOW = 0x7FFF0000
ASK_BROKER = 0x7FC00000

LOAD, AND, IF_EQUAL, IF_ABOVE, RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16  # Offsets in struct seccomp_data.
INSTRUCTION = struct.Struct("HBBI")
SET_MODE_FILTER, NEW_LISTENER = 1, 8


class Argument(NamedTuple):
    """Holds when the masked low 32 bits of an argument have the value."""

    position: int
    value: int
    mask: int = 0xFFFFFFFF


class Rule(NamedTuple):
    call: str
    verdict: int
    when: Sequence[Argument] = ()


def fail(error: int) -> int:
    return 0x00050000 | error


def compile_filter(rules: Iterable[Rule]) -> bytes:
    """The first rule that matches decides, and a call that matches none is allowed."""
    numbers = syscalls.numbers()
    program = [
        # A 32-bit call has other numbers, and would slip past every rule.
        _step(LOAD, ARCHITECTURE),
        _step(IF_EQUAL, syscalls.AUDIT_ARCHITECTURES[os.uname().machine], then_skip=1),
        _step(RETURN, fail(errno.ENOSYS)),
        _step(LOAD, NUMBER),
        _step(IF_ABOVE, syscalls.NEWEST, else_skip=1),
        _step(RETURN, fail(errno.ENOSYS)),
    ]
    for rule in rules:
        if rule.call not in numbers:
            continue
        body = [_step(RETURN, rule.verdict)]
        for position, value, mask in rule.when:
            load = _step(LOAD, ARGUMENTS + 8 * position)
            body = [load, _step(AND, mask), _step(IF_EQUAL, value, else_skip=len(body)), *body]
        if rule.when:
            body.append(_step(LOAD, NUMBER))
        program += [_step(IF_EQUAL, numbers[rule.call], else_skip=len(body)), *body]
    return b"".join([*program, _step(RETURN, ALLOW)])


def install(program: bytes) -> int:
    """Filter this process and its children for good. Returns the descriptor on which the broker is asked."""
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(code))
    return kernel.call("syscall", syscalls.numbers()["seccomp"], SET_MODE_FILTER, NEW_LISTENER, header)


def _step(operation: int, operand: int, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return INSTRUCTION.pack(operation, then_skip, else_skip, operand)
