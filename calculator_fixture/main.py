import sys

from pkg.calculator import Calculator
from pkg.render import render


def main(arguments: list[str]) -> int:
    if not arguments:
        print('Usage: python main.py "3 + 5"')
        return 2
    expression = " ".join(arguments)
    try:
        print(render(expression, Calculator().evaluate(expression)))
    except (ValueError, ZeroDivisionError) as error:
        print(f"Error: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
