"""The command line of the worked examples."""

import argparse
import importlib
import pkgutil

from probfc import examples


def main() -> None:
    """Run the example that the command line names."""
    names = [found.name for found in pkgutil.iter_modules(examples.__path__)]
    parser = argparse.ArgumentParser("python -m probfc.examples", description=examples.__doc__)
    parser.add_argument("name", choices=[name for name in names if not name.startswith("_")])
    importlib.import_module(f"probfc.examples.{parser.parse_args().name}").main()


if __name__ == "__main__":
    main()
