"""Prints what clang-tidy must parse to cover the given files: their batches, or they themselves."""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    commands, *sources = sys.argv[1:]
    batch_of: dict[Path, Path] = {}
    for command in json.loads(Path(commands).read_text()):
        unit = Path(command["file"])
        if unit.parent.name == "Unity":
            for included in re.findall(r'#include "(.*)"', unit.read_text()):
                batch_of[Path(included).resolve()] = unit
    paths = (Path(source).resolve() for source in sources)
    print(*dict.fromkeys(batch_of.get(path, path) for path in paths), sep="\n")


if __name__ == "__main__":
    main()
