TABLE = bytearray(3_000_000)
