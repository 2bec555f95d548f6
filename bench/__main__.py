import argparse
import tempfile
from pathlib import Path

from bench import reader

EXAMPLE = Path(__file__).parent.parent / "examples" / "ddp" / "rank0.pt.trace.json.gz"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench")
    parser.add_argument("program", type=Path)
    parser.add_argument("--trace", type=Path, help="the trace to grow; plain or gzip")
    parser.add_argument("--peers", type=Path, help="a Python that has bench/requirements.txt")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="stepscope-bench-") as name:
        folder = Path(name)
        source = args.trace or EXAMPLE
        reader.beside_igzip(args.program, source, folder, args.rounds)
        if args.peers and not args.no_peers:
            reader.beside_peers(args.program, source, folder, args.rounds, args.peers)


main()
