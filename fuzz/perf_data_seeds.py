"""Small perf.data files in each form."""

from pathlib import Path

from support import perf_files as pf


def seeds(folder: Path) -> list[Path]:
    plain = pf.Event(fields=pf.USUAL | pf.IDENTIFIER)
    rich = pf.Event("cpu_atom/r20c4/", (1 << 17) - 1, id=2, type=8, read_format=0b11101)
    mapping = pf.Mapping(0x1000, 0x3000, 0x1000, "/bin/app", b"12345678")
    kernel = pf.Mapping(0, 2**64 - 1, 2**63, "[kernel.kallsyms]_text")
    sample = pf.Sample((0x1010, pf.CONTEXT_KERNEL, 0x1020), ((0x1001, 0x1010), (0x1008, 0x1000)))
    records = [
        plain.mmap(kernel, pid=-1),
        plain.comm("app", is_exec=True),
        plain.sample(sample),
        pf.ROUND,
        rich.mmap(mapping),
        plain.mmap(mapping.moved(0x1000), 2),
        plain.fork(7, 8, 3),
        pf.ROUND,
        rich.sample(sample, pid=8),
        pf.record(71, pf.words(8, 0, 0, 0, 0)) + bytes(8),
    ]
    build_id = pf.build_id_entry("/bin/app", b"x" * 20)
    contents = [
        pf.perf_file([plain, rich], records, {pf.BUILD_IDS: build_id}),
        pf.perf_file([plain], records, finished=False),
        pf.perf_pipe([rich, plain], [build_id, *records]),
        pf.perf_pipe([plain], [*records[:3], *pf.compressed(records[:-1], 81, 90), *records]),
        pf.perf_file([plain], pf.compressed(records[:-1], 83)),
    ]
    paths = [folder / f"{number}.data" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths
