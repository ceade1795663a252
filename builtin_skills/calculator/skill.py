"""Arithmetic that is exact wherever it can be."""

from skillsyncd import tool


@tool(read_only=True)
def calculate(expression: str) -> str:
    """Exact arithmetic: + - * / // % ^, 15% of 80, sqrt, ln, log10, exp, sin (radians), round, factorial, pi, e..."""
    from .evaluation import evaluate

    return str(evaluate(expression))
