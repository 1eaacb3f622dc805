"""Defaults and choices that several analyses share."""

SEED = 0
PRESETS = ("paper",)
