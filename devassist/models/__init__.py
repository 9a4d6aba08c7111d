"""Talking to a model, whoever provides it."""
