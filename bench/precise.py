"""How close `--precise` and the default come to exact stacks, when the stacks are faulty."""

from measure import CSPROF, FULL_CONTEXTS, LBRSIM, SCRATCH, Session, percent_similar, run
from workloads import workload

FAULTS = {
    "frame pointers miss callers": "stacks=fp",
    "that, and skid of up to 3 branches": "stacks=fp,skid=3",
    "skid of up to 8 branches": "skid=8",
}


def against_exact_stacks(session: Session) -> None:
    # This program takes the same branches in every run, so only the stacks differ.
    binary = workload("cxx.probe") / "binary"
    samples, exact, faulty = (
        SCRATCH / "faults.data",
        SCRATCH / "exact.prof",
        SCRATCH / "faulty.prof",
    )
    generate = [str(CSPROF), "gen", f"--binary={binary}", str(samples), *FULL_CONTEXTS]

    def trace(options: str) -> None:
        run([LBRSIM, f"out={samples},period=503,{options}", binary, "6"])

    trace("stacks=on")
    run([*generate, "--precise", "-o", exact])
    print(f"\n{'Percent similar to exact stacks':36} default  --precise")
    for name, options in FAULTS.items():
        trace(options)
        scores = []
        for precise in (0, 1):
            run([*generate, f"--precise={precise}", "-o", faulty])
            scores.append(percent_similar(exact, faulty))
        print(f"{name:36} {scores[0]:7.1f}   ", session.at_least(name, scores[1], scores[0]))
