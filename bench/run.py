"""Runs the benchmarks named on the command line, or all. Each is a module here with a run()."""

import importlib
import sys
import tempfile
from pathlib import Path

from measure import Report, describe_machine

HERE = Path(__file__).resolve().parent


def main(words: list[str]) -> int:
    # "events.scope" is one part of a benchmark.
    parts = {name: part for name, _, part in (word.partition(".") for word in words)}
    names = list(parts)
    known = sorted(path.stem for path in HERE.glob("*.py") if "\ndef run(" in path.read_text())
    for name in names:
        if not any(f"{module}_".startswith(f"{name}_") for module in known):
            print(f"dev: no benchmark is called {name}; try {', '.join(known)}", file=sys.stderr)
            return 2
    print(describe_machine())
    # "memory" stands for memory_refs too, unless a part of it is named.
    chosen = [
        module
        for name in names
        for module in known
        if module == name or (module.startswith(f"{name}_") and not parts[name])
    ]
    for name in dict.fromkeys(chosen or known):
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory(prefix="pikes-bench-") as folder:
            importlib.import_module(name).run(Path(folder), Report(parts.get(name, "")))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
