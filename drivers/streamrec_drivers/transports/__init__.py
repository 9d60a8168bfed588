"""Sockets and serial ports: the only I/O of the driver layer."""
