import operator

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
PRECEDENCE = {"+": 3, "-": 1, "*": 2, "/": 2}


class Calculator:
    """Evaluates numbers and operators that are set apart by spaces."""

    def evaluate(self, expression: str) -> float:
        values: list[float] = []
        waiting: list[str] = []
        for token in expression.split():
            if token in OPERATIONS:
                while waiting and PRECEDENCE[waiting[-1]] >= PRECEDENCE[token]:
                    self._apply(waiting.pop(), values)
                waiting.append(token)
            else:
                values.append(float(token))
        while waiting:
            self._apply(waiting.pop(), values)
        if len(values) != 1:
            raise ValueError("expected one expression")
        return values[0]

    def _apply(self, symbol: str, values: list[float]) -> None:
        if len(values) < 2:
            raise ValueError(f"{symbol} needs two numbers")
        right, left = values.pop(), values.pop()
        values.append(OPERATIONS[symbol](left, right))
