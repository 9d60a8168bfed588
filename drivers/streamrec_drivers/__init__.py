"""Device drivers: byte decoders without I/O, and thin transports."""
