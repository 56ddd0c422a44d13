import imported


def tuples():
    kept = [(i, i) for i in range(1000, 1_001_000)]  # a million tuples
    return len(kept)


tuples()
bytearray(len(imported.TABLE) + 1)  # the program's own
