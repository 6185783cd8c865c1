"""The program in which a user's function runs. It imports only the standard library, so that it starts quickly.

Arguments: the library, the function, a shared file's descriptor, the offset of y in it, and a socket's descriptor.
It sends a line, empty unless loading failed. Then it reads a count, calls the function, sends an empty line, and so on.
"""

import ctypes
import mmap
import os
import signal
import sys


def serve(library: str, name: str, memory_fd: int, y_offset: int, socket_fd: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.set_inheritable(socket_fd, False)  # Its closing tells of this process's end, so no child may hold it.
    with open(socket_fd, "r+b", buffering=0) as channel:
        try:
            function = ctypes.CDLL(library)[name]
        except OSError as error:
            channel.write(f"cannot be loaded: {error}\n".encode(errors="replace"))
            return
        except (AttributeError, UnicodeError):
            channel.write(f'has no function {name!r}; in C++, declare it extern "C"\n'.encode(errors="replace"))
            return
        function.argtypes, function.restype = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t), None
        memory = mmap.mmap(memory_fd, 0)
        x = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        try:
            while channel.write(b"\n") and (count := channel.readline()):
                function(x, x + y_offset, int(count))
        except ConnectionError:
            return  # The sweep was killed.


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
