"""Measure the device peers with the compiler and emulator that measure us.

CMSIS-DSP is fetched from its source package into the user's cache on the first run.
"""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from programs import cross_compile, static_ram_bytes
from scipy.special import logsumexp

from firmware_model.cores import Core
from firmware_model.emulator import Cost, EmulationError, Machine
from firmware_model.toolchain import cache_folder

Floats = NDArray[np.float64]
Pcm = NDArray[np.int16]

CMSIS_PACKAGE_VERSION = "1.10.3"
PEERS_FOLDER = Path(__file__).parent / "peers"
RATE, FRAME_SIZE, HOP, FFT_SIZE, FILTERS, CEPSTRA = 16000, 320, 160, 512, 24, 20
LOW_HZ, HIGH_HZ = 20, 7600
SPEAKER_COMPONENTS, BACKGROUND_COMPONENTS = 32, 64
QUIET_GAIN = 10 ** (-30 / 20)
SILENCE_LEVEL = 10 ** (-30 / 20)

# CMSIS-DSP recommends -O3 and -ffast-math. Each peer is built at each level, and its fastest build is reported.
COMMON_FLAGS = ("-ffast-math", "-fno-strict-aliasing", "-DARM_MATH_LOOPUNROLL")
OPTIMISATION_LEVELS = ("-O3", "-O2", "-Os")
TIMED_FRAMES = 16

# The library files of an MFCC, without their `arm_` prefix and format suffix.
MFCC_PARTS = (
    "mfcc",
    "mfcc_init",
    "absmax",
    "scale",
    "mult",
    "cmplx_mag",
    "dot_prod",
    "mat_vec_mult",
    "cfft",
    "cfft_init",
)
FIXED_PARTS = (*MFCC_PARTS, "rfft", "rfft_init", "cfft_radix4", "divide", "shift", "abs")
FIXED_FILES = ("bitreversal", "sqrt_q31", "vlog_q31", "offset_q31", "scale_q31", "shift_q31")
FLOAT_PARTS = (*MFCC_PARTS, "rfft_fast", "rfft_fast_init", "cfft_radix8", "offset", "vlog")
SHARED_FILES = ("common_tables", "const_structs", "bitreversal2")


@dataclass(frozen=True)
class Row:
    """One implementation on one core. SNR is of its output (cepstra, or log-likelihood ratios) against float64."""

    name: str
    stage: str  # "frontend" or "scoring"
    core: str
    instructions: int  # a frame, on average
    cycles: int
    flash_bytes: int
    ram_bytes: int  # with the stack
    snr_db: float
    quiet_snr_db: float  # with the audio 30 dB down


@dataclass(frozen=True)
class Peer:
    """A C program with `start()` and `process(input, output)`, and the definition of what it should compute."""

    name: str
    stage: str
    sources: Mapping[str, str]
    inputs: Callable[[Pcm], np.ndarray]  # frames of audio to the rows that `process` takes
    reference: Callable[[np.ndarray], Floats]  # those rows to exact outputs
    output_type: type[np.generic]
    output_unit: float
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class CmsisFormat:
    """One of CMSIS-DSP's number formats, with the scales at which its MFCC takes and gives values."""

    name: str
    dtype: type[np.generic]
    c_type: str
    pcm_scale: str
    cepstrum_unit: float
    parts: tuple[str, ...]
    other_files: tuple[str, ...] = ()

    def quantise(self, values: Floats) -> np.ndarray:
        if self.dtype is np.float32:
            return values.astype(np.float32)
        top = 2 ** (8 * np.dtype(self.dtype).itemsize - 1)
        return np.clip(np.round(values * top), -top, top - 1).astype(self.dtype)


Q15 = CmsisFormat("q15", np.int16, "int16_t", "1", 2**-7, FIXED_PARTS, FIXED_FILES)
Q31 = CmsisFormat("q31", np.int32, "int32_t", "65536", 2**-23, FIXED_PARTS, FIXED_FILES)
F32 = CmsisFormat("f32", np.float32, "float", "0x1p-15f", 1, FLOAT_PARTS)


def _frames(pcm: Pcm) -> Pcm:
    return np.lib.stride_tricks.sliding_window_view(pcm, FRAME_SIZE)[::HOP]


def is_loud(pcm: Pcm) -> NDArray[np.bool_]:
    """Mark the frames within 30 dB of the loudest. Silence would test only where each peer puts its log's floor."""
    levels = _frames(pcm).std(axis=1)
    return levels >= levels.max() * SILENCE_LEVEL


def measure_peers(pcm: Pcm, cores: Sequence[Core]) -> list[Row]:
    """Run every peer on the loud frames of 16 kHz mono audio."""
    frames = _frames(pcm)[is_loud(pcm)]
    peers = [
        *(mfcc_peer(f"CMSIS-DSP arm_mfcc_{each.name}", "cmsis_mfcc.c", each, exponent=1) for each in (Q15, Q31, F32)),
        mfcc_peer("Power MFCC on CMSIS-DSP's q15 FFT", "power_mfcc.c", Q15, exponent=2),
        gmm_peer(frames),
    ]
    alike = [list(group) for _, group in groupby(cores, lambda core: core.target)]
    return [row for group in alike for peer in peers for row in measure(peer, frames, group)]


def measure(peer: Peer, frames: Pcm, cores: Sequence[Core]) -> Iterator[Row]:
    """On cores that run one binary. Instructions and cycles are each the least that any build of the peer takes."""
    inputs, quiet_inputs = peer.inputs(frames), peer.inputs(np.round(frames * QUIET_GAIN).astype(np.int16))
    builds = [
        cross_compile(peer.sources, cores[0], keep=["start", "process"], flags=[level, *COMMON_FLAGS, *peer.flags])
        for level in OPTIMISATION_LEVELS
    ]
    sample, snrs = inputs[:: -(-len(inputs) // TIMED_FRAMES)], []
    for core in cores:
        machines = [Machine(replace(build, core=core)) for build in builds]
        costs = {machine: run(peer, machine, sample)[0] for machine in machines}
        fastest = min(machines, key=lambda machine: costs[machine].cycles)
        image, least = fastest.image, round(min(cost.instructions for cost in costs.values()))
        snrs = snrs or [run(peer, Machine(image, count=False), each)[1] for each in (inputs, quiet_inputs)]
        sizes = image.flash_bytes, static_ram_bytes(image) + fastest.stack_bytes
        yield Row(peer.name, peer.stage, core.name, least, round(costs[fastest].cycles), *sizes, *snrs)


def run(peer: Peer, machine: Machine, inputs: np.ndarray) -> tuple[Cost, float]:
    """Return the mean cost of a frame, and the SNR in dB."""
    if status := machine.call("start").result:
        raise EmulationError(f"{peer.name} failed to start, with status {status}")
    expected = peer.reference(inputs)
    outputs = np.zeros(expected.shape, peer.output_type)
    source, target = machine.allocate(inputs[0].nbytes), machine.allocate(outputs[0].nbytes)
    costs = []
    for row, output in zip(inputs, outputs, strict=True):
        machine.write(source, row.tobytes())
        costs.append(machine.call("process", source, target).cost)
        output[:] = np.frombuffer(machine.read(target, output.nbytes), peer.output_type)
    noise = outputs.astype(np.float64) * peer.output_unit - expected
    return Cost.total(costs, 1 / len(costs)), float(10 * np.log10(np.sum(expected**2) / np.sum(noise**2)))


def mel_filters() -> Floats:
    """Triangles on the mel scale, as CMSIS-DSP's own table generator defines them."""
    bins = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)
    edges, width = np.linspace(np.log1p(LOW_HZ / 700), np.log1p(HIGH_HZ / 700), FILTERS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(bins - edges[1:-1, None]) / width)


def dct_matrix() -> Floats:
    return np.sqrt(2 / FILTERS) * np.cos(np.outer(np.arange(CEPSTRA), np.arange(FILTERS) + 0.5) * np.pi / FILTERS)


def exact_cepstra(frames: Pcm, exponent: int) -> Floats:
    """CMSIS-DSP's MFCC in float64: of magnitudes as it defines it (exponent 1), or of powers (exponent 2)."""
    magnitudes = np.abs(np.fft.rfft(frames / 32768 * np.hamming(FRAME_SIZE), FFT_SIZE))
    return np.log(magnitudes**exponent @ mel_filters().T + 1e-6**exponent) / exponent @ dct_matrix().T


def mfcc_peer(name: str, program: str, number_format: CmsisFormat, *, exponent: int) -> Peer:
    filters = mel_filters()
    tables = {
        "window": np.pad(np.hamming(FRAME_SIZE), (0, FFT_SIZE - FRAME_SIZE)),
        "filter_weights": filters[filters > 0],
        "dct": dct_matrix(),
    }
    library = cmsis_folder()
    files = {
        *SHARED_FILES,
        *number_format.other_files,
        *(f"{part}_{number_format.name}" for part in number_format.parts),
    }
    setup = [
        # One translation unit, so that the library's functions can be inlined into each other.
        *(f'#include "{next(library.glob(f"Source/*/arm_{file}.c"))}"' for file in sorted(files)),
        f"#define FORMAT {number_format.name}",
        f"#define PCM_SCALE {number_format.pcm_scale}",
        f"typedef {number_format.c_type} sample_t;",
        c_table("uint32_t", "filter_starts", np.argmax(filters > 0, axis=1)),
        c_table("uint32_t", "filter_lengths", np.count_nonzero(filters, axis=1)),
        *(c_table("sample_t", table, number_format.quantise(values)) for table, values in tables.items()),
    ]
    return Peer(
        name,
        "frontend",
        program_sources(program, setup),
        inputs=lambda frames: frames,
        reference=lambda frames: exact_cepstra(frames, exponent),
        output_type=number_format.dtype,
        output_unit=number_format.cepstrum_unit,
        flags=(f"-I{library / 'Include'}", f"-I{library / 'PrivateInclude'}"),
    )


def gmm_peer(frames: Pcm) -> Peer:
    """A float scorer whose Gaussians sit on frames of the audio, so that its arithmetic sees realistic values."""
    cepstra = exact_cepstra(frames, 2)
    centre, spread = cepstra.mean(axis=0), np.maximum(cepstra.std(axis=0), 1e-3)
    random = np.random.default_rng(0)

    def features(frames: Pcm) -> NDArray[np.float32]:
        return ((exact_cepstra(frames, 2) - centre) / spread).astype(np.float32)

    def model(components: int) -> NDArray[np.float32]:
        means = random.choice(features(frames), components)
        half_precisions = 0.5 / random.uniform(0.3, 1, means.shape)
        log_weights = np.log(half_precisions / np.pi).sum(axis=1) / 2 - np.log(components)
        return np.column_stack([log_weights, means, half_precisions]).astype(np.float32)

    def log_likelihood(rows: np.ndarray, gaussians: NDArray[np.float32]) -> Floats:
        log_weights, means, half_precisions = np.split(gaussians.astype(np.float64), [1, 1 + CEPSTRA], axis=1)
        distances = ((rows[:, None] - means) ** 2 * half_precisions).sum(axis=2)
        return logsumexp(log_weights.T - distances, axis=1, keepdims=True)

    speaker, background = model(SPEAKER_COMPONENTS), model(BACKGROUND_COMPONENTS)
    setup = [c_table("float", "speaker", speaker), c_table("float", "background", background)]
    return Peer(
        "Unrolled float C",
        "scoring",
        program_sources("float_gmm.c", setup),
        inputs=features,
        reference=lambda rows: log_likelihood(rows, speaker) - log_likelihood(rows, background),
        output_type=np.float32,
        output_unit=1,
    )


def c_table(c_type: str, name: str, values: np.ndarray) -> str:
    return f"static const _Alignas(4) {c_type} {name}[] = {{{', '.join(map(str, values.ravel().tolist()))}}};"


def program_sources(program: str, setup: list[str], **other_sizes: int) -> dict[str, str]:
    """The program, the headers that stand in for libc and CMSIS-Core, and a `setup.h` that ends with `setup`."""
    names = ("FRAME_SIZE", "FFT_SIZE", "FILTERS", "CEPSTRA", "SPEAKER_COMPONENTS", "BACKGROUND_COMPONENTS")
    sizes = [f"enum {{ {name} = {size} }};" for name, size in ({n: globals()[n] for n in names} | other_sizes).items()]
    files = [PEERS_FOLDER / program, *PEERS_FOLDER.glob("shim/*.h")]
    texts = {file.relative_to(PEERS_FOLDER).as_posix(): file.read_text(encoding="utf-8") for file in files}
    return texts | {"setup.h": "\n".join([*sizes, *setup, ""])}


def cmsis_folder() -> Path:
    """Return CMSIS-DSP's sources, fetching them with pip if they are not in the cache."""
    folder = cache_folder() / f"cmsisdsp-{CMSIS_PACKAGE_VERSION}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as download:
            # Only this package must come as source: with `:all:`, pip would compile its build requirements too.
            options = ["--quiet", "--no-deps", "--no-binary", "cmsisdsp", "--dest", download]
            requirement = f"cmsisdsp=={CMSIS_PACKAGE_VERSION}"
            subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
            with tarfile.open(next(Path(download).glob("*.tar.gz"))) as archive:
                archive.extractall(download, filter="data")
            (Path(download) / folder.name).rename(folder)
    return folder
