"""Our own apps under the real rocprofv3 and rocprof-sys. They are stored packed, and tests need them as written."""

import lzma

from tests.support import DATA


def unpack(name, target):
    target.mkdir(parents=True, exist_ok=True)
    for file in (DATA / name).iterdir():
        data = file.read_bytes()
        (target / file.name.removesuffix(".xz")).write_bytes(lzma.decompress(data) if file.suffix == ".xz" else data)
    return target
