"""Short texts of `perf script` and `perf report -D` in each form."""

from pathlib import Path

from support.perf_files import Mapping, Sample


def seeds(folder: Path) -> list[Path]:
    sample = Sample((0x401010, 0x401020), ((0x401001, 0x401010), (0x401008, 0x401000)))
    records = (
        "PERF_RECORD_COMM exec: app:7/7\n"
        + Mapping(0x401000, 0x3000, 0x1000, "/bin/app", b"12345678").line()
        + "PERF_RECORD_MMAP -1/0: [0xffff0000(0x1000) @ 0xffff0000]: x [kernel.kallsyms]_text\n"
        + "PERF_RECORD_FORK(8:8):(7:7)\n"
    )
    columns = "app 8/8 [001] 1.000002:       1009 cycles:u: "
    texts = [
        sample.text() + sample.text("12"),
        f"# header\r\n           401010{sample.branch_text()}\r\n",
        f"{columns}\n\t  1010 f+0x1 (/bin/app)\n 0x401001(/bin/app)/0x401010(/bin/app)/P/-/-/0/\n",
        f"{columns}          401010 main (/bin/app)\n",
        "1 0x4 [0x38]: PERF_RECORD_SAMPLE(IP, 0x2): 7/7: 0x401010 period: 1 addr: 0x402000\n",
    ]
    paths = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(records + text)
    return paths
