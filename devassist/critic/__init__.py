"""The critic: a review of a patch that has passed the tests.

`rule_critic.py` is the default, and applies `rules/`. `model_critic.py` asks a second model.
"""
