#!/usr/bin/env python3
"""Compiles the library's kernels into the compressed fatbins that it embeds.

Each module of src/distributions/generated/modules.txt becomes a file of images, one for
each architecture. An image is that architecture (0 for the PTX), a length and a fatbin.
The images are so alike that they are packed as one LZMA stream. Before it come any that
are left unpacked, after their total length. sources.txt notes what each module was made
from, and only those whose preprocessed source has changed are compiled again.
"""

import argparse
import ctypes
import lzma
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "src/backend/cuda/kernels"
GENERATED = ROOT / "src/backend/cuda/generated"
# CUDA 12.0 writes PTX that every supported driver can compile. 12.8 is the first
# to know sm_100 and sm_120, and its machine code loads on all drivers for CUDA 12.
NVRTC = ROOT / ".tools/nvcc/lib/libnvrtc.so.12"
TOOLS = ROOT / ".tools/nvcc-12.8/bin"
# Each architecture, and that of the PTX that it is assembled from. Code also runs
# on later minor versions, such as sm_80's on sm_86 and sm_89.
# The library unpacks them in this order, and stops at the one that it needs.
ARCHITECTURES = {90: 90, 80: 80, 100: 90, 120: 90, 75: 60}
# A program's first fill is mostly one of these, so their first image is not packed.
# That saves it about a millisecond, for 60 KB each.
QUICK = ["uniform_unclamped_f32", "uniform_unclamped_f64", "normal_f32", "normal_f64"]
# The PTX that is embedded for all other cards.
FALLBACK = 60
LZMA = {
    "id": lzma.FILTER_LZMA1,
    "preset": 9 | lzma.PRESET_EXTREME,
    "dict_size": 2**21,
    "lc": 4,
    "pb": 3,
}
OPTIONS = ["-std=c++17", "-fmad=false", "-default-device", "-DCUPLUS_LIBRARY_BUILD"]
INCLUDES = ["include", "src/distributions/common", "src/distributions/generated"]
# A change to any of these makes every module stale.
SETTINGS = f"# {OPTIONS} {ARCHITECTURES} {QUICK} {FALLBACK} {LZMA}"


@dataclass
class Module:
    name: str
    source: Path
    flags: list[str]

    def checksum(self) -> str:
        """Of its preprocessed source without white space, as build.rs works it out."""
        command = "c++ -E -P -x c++ -undef -nostdinc -D__CUDACC__ -D__CUDACC_RTC__"
        start = [*command.split(), OPTIONS[-1], *self.flags, str(self.source)]
        texts = [
            subprocess.check_output([*start, f"-D__CUDA_ARCH__={sm}"])
            for sm in (600, 900)
        ]
        return f"{zlib.crc32(b''.join(b''.join(texts).split())):08x}"


def modules() -> list[Module]:
    found = []
    for line in (ROOT / INCLUDES[-1] / "modules.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, source, *chosen = line.split()
            flags = [f"-I{ROOT / folder}" for folder in INCLUDES]
            if chosen:
                flags += [f"-DNAME={chosen[0]}", f'-DDISTRIBUTION="{chosen[1]}.hpp"']
            found.append(Module(name, KERNELS / source, flags))
    return found


def to_ptx(source: str, options: list[str]) -> bytes:
    """Compiles with NVRTC. A warning is an error."""
    nvrtc = ctypes.CDLL(str(NVRTC))
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"", 0, 0, 0)
    array = (ctypes.c_char_p * len(options))(*(o.encode() for o in options))
    failed = nvrtc.nvrtcCompileProgram(program, len(options), array)

    def result(what: str) -> bytes:
        size = ctypes.c_size_t()
        nvrtc[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{what}"](program, text)
        return text.value

    if (log := result("ProgramLog")) or failed:
        sys.exit(log.decode())
    ptx = result("PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return without_unused_variables(ptx)


def without_unused_variables(ptx: bytes) -> bytes:
    """NVRTC keeps a variable for each constant, which the driver would also load."""
    declaration = rb"^\.global \.align \d+ \.\w+ (\w+).*;\n"
    return re.sub(
        declaration,
        lambda match: match[0] if ptx.count(match[1]) > 1 else b"",
        ptx,
        flags=re.MULTILINE,
    )


def build(only: int | None, module: Module) -> bytes:
    """The module's file. With `only`, it has code for that architecture alone."""
    architectures = {only: ARCHITECTURES[only]} if only else ARCHITECTURES
    with tempfile.TemporaryDirectory() as folder:

        def run(tool: str, *arguments: str) -> None:
            subprocess.run([TOOLS / tool, *arguments], cwd=folder, check=True)

        for virtual in set(architectures.values()):
            options = [*OPTIONS, *module.flags, f"-arch=compute_{virtual}"]
            ptx = to_ptx(f'#include "{module.source}"\n', options)
            Path(folder, f"{virtual}.ptx").write_bytes(ptx)
        for sm, virtual in architectures.items():
            verbose = ["--verbose"] if only else []
            run("ptxas", *verbose, f"-arch=sm_{sm}", f"{virtual}.ptx", f"-o={sm}.cubin")
        images = {sm: f"kind=elf,sm={sm},file={sm}.cubin" for sm in architectures}
        if not only:
            images[0] = f"kind=ptx,sm={FALLBACK},file={FALLBACK}.ptx"
        # The simulated driver knows a module by this label.
        options = ["--compress=false", f"--ident=libcuplus:{module.name}"]
        whole = []
        for sm, image in images.items():
            run("fatbinary", "--create=fatbin", *options, f"--image3={image}")
            fatbin = Path(folder, "fatbin").read_bytes()
            whole.append(struct.pack("<II", sm, len(fatbin)) + fatbin)
    plain = whole.pop(0) if module.name in QUICK else b""
    packed = lzma.compress(b"".join(whole), lzma.FORMAT_ALONE, filters=[LZMA])
    return struct.pack("<I", len(plain)) + plain + packed


def update(folder: Path, only: int | None, pattern: str) -> None:
    listing, wanted = folder / "sources.txt", modules()
    settings, *lines = listing.read_text().splitlines() if listing.exists() else [""]
    noted = dict(map(str.split, lines)) if settings == SETTINGS else {}
    if not only:
        for name in {path.name.split(".")[0] for path in folder.glob("*.bin")}:
            if name not in (module.name for module in wanted):
                (folder / f"{name}.bin").unlink()
                noted.pop(name, None)
    chosen = [module for module in wanted if re.match(pattern, module.name)]
    with ProcessPoolExecutor() as pool:
        sums = dict(zip((m.name for m in chosen), pool.map(Module.checksum, chosen)))
        stale = [
            module for module in chosen if noted.get(module.name) != sums[module.name]
        ]
        for module, packed in zip(stale, pool.map(partial(build, only), stale)):
            (folder / f"{module.name}.bin").write_bytes(packed)
            print(module.name, flush=True)
            noted[module.name] = sums[module.name]
            lines = [SETTINGS, *map(" ".join, sorted(noted.items()))]
            listing.write_text("\n".join(lines) + "\n")


def verify(pattern: str) -> int:
    chosen = [module for module in modules() if re.match(pattern, module.name)]
    with ProcessPoolExecutor() as pool:
        built = zip(chosen, pool.map(partial(build, None), chosen))
        wrong = [
            m.name
            for m, packed in built
            if packed != (GENERATED / f"{m.name}.bin").read_bytes()
        ]
    print(
        f"{len(chosen) - len(wrong)} modules are what their source gives; these differ: {wrong}"
    )
    return int(bool(wrong) or not chosen)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--verify", action="store_true", help="compile all again, and compare"
    )
    parser.add_argument(
        "--only",
        type=int,
        metavar="SM",
        help="while working on a kernel: one architecture, into the folder $CUPLUS_KERNELS",
    )
    parser.add_argument(
        "names", nargs="?", default="", help="a pattern for the modules"
    )
    args = parser.parse_args()
    if args.verify:
        return verify(args.names)
    if args.only and "CUPLUS_KERNELS" not in os.environ:
        parser.error("--only needs CUPLUS_KERNELS")
    folder = Path(os.environ["CUPLUS_KERNELS"]) if args.only else GENERATED
    folder.mkdir(parents=True, exist_ok=True)
    update(folder, args.only, args.names)
    return 0


if __name__ == "__main__":
    sys.exit(main())
