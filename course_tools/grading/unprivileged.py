"""Giving up root and the network, for a container in which bubblewrap cannot run, as on Gradescope. Linux only."""

import ctypes
import os
import platform
import struct

NOBODY = 65534
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06  # instructions of classic BPF
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050001  # the second is the error EPERM
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000  # two other ways to open a socket
# By processor: the kernel's number for it, and that of the system call socket().
_NUMBERS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}


def become(user: int) -> None:
    """From here on this process and its children are `user`, can gain no privilege, and can open no socket."""
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    _refuse_sockets()


def _refuse_sockets() -> None:
    processor, socket = _NUMBERS[platform.machine()]
    instructions = [  # (what, how many to skip if true, how many if false, value)
        (_LOAD, 0, 0, 4),  # the processor that the call is made for
        (_IF_EQUAL, 0, 5, processor),
        (_LOAD, 0, 0, 0),  # the call's number
        (_IF_AT_LEAST, 3, 0, _X32_CALLS),
        (_IF_EQUAL, 2, 0, socket),
        (_IF_EQUAL, 1, 0, _IO_URING_SETUP),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "privileges cannot be given up")
    prctl(
        _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0
    )  # a kernel without seccomp leaves the network open
