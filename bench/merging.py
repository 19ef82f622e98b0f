"""`csprof merge` against llvm-profdata, on the profiles of a fleet that runs one program."""

import mmap
from pathlib import Path

from measure import CACHE, CSPROF, SCRATCH, Session, run
from workloads import announce, workload

PROFILES = 1000
SHARE_OF_THE_RUN = 1 / 50  # What each machine of the fleet recorded.

# The targets, as ratios.
SPEEDUP = 5
SHARE_OF_MEMORY = 1 / 3


def write_profiles(name: str, folder: Path) -> list[Path]:
    """Makes each profile from another window of the workload's samples."""
    source = workload(name)
    profiles = [folder / f"{number}.prof" for number in range(PROFILES)]
    with (source / "cs.txt").open("rb") as file:
        text = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    mapping = next(line for line in iter(text.readline, b"") if line.endswith(b"/binary\n"))
    width = int(len(text) * SHARE_OF_THE_RUN)
    for number, profile in enumerate(profiles):
        at = (len(text) - 2 * width) * number // PROFILES
        window = text[text.find(b"\n\n", at) + 1 : text.find(b"\n\n", at + width) + 1]
        run([CSPROF, "gen", "--binary=binary", "-", "-o", profile], source, mapping + window)
    return profiles


def fleet(name: str) -> Path:
    """The file that lists the fleet's profiles."""
    listing = CACHE / f"{name}.fleet" / "list"
    if not listing.exists():
        announce(f"making {PROFILES} profiles in {listing.parent}")
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text("".join(f"{path}\n" for path in write_profiles(name, listing.parent)))
    return listing


def against_peer(session: Session) -> None:
    listing = fleet("cxx.probe")
    size = sum(len(Path(line).read_bytes()) for line in listing.read_text().splitlines())
    arguments = ["merge", "--sample", "--text", f"--input-files={listing}"]
    peer, expected = session.peer("merge", ["llvm-profdata-22", *arguments], listing)
    ours = session.csprof(*arguments, "--threads=2", "-o", SCRATCH / "ours")
    print(f"\nMerging {PROFILES:,} profiles of cxx.probe, {size / 2**20:.0f} MiB in all")
    print(f"{'':9}{'llvm-profdata':>21}{'csprof':>22}  speedup memory  profile")
    print(
        f"{'':9}{peer} {ours} ",
        session.at_least("merge, speedup", peer.seconds / ours.seconds, SPEEDUP),
        session.at_most("merge, memory", ours.mebibytes / peer.mebibytes, SHARE_OF_MEMORY),
        session.compare("merge", SCRATCH / "ours", expected),
    )
