import unittest

from pkg.calculator import Calculator
from pkg.render import render


class CalculatorTest(unittest.TestCase):
    def check(self, expression, expected):
        self.assertEqual(Calculator().evaluate(expression), expected)

    def test_addition(self):
        self.check("3 + 5", 8)

    def test_subtraction_goes_left_to_right(self):
        self.check("10 - 4 - 3", 3)

    def test_multiplication_before_subtraction(self):
        self.check("20 - 3 * 4", 8)

    def test_multiplication_before_addition(self):
        self.check("3 + 7 * 2", 17)

    def test_addition_and_subtraction_rank_alike(self):
        self.check("10 - 4 + 3", 9)

    def test_division(self):
        self.check("10 / 4 * 2", 5)

    def test_missing_number(self):
        with self.assertRaises(ValueError):
            Calculator().evaluate("3 +")


class RenderTest(unittest.TestCase):
    def test_whole_numbers_have_no_fraction(self):
        self.assertEqual(render("1 + 1", 2.0).splitlines()[1], "| 1 + 1 = 2 |")

    def test_fractions_are_kept(self):
        self.assertIn("= 2.5 |", render("5 / 2", 2.5))
