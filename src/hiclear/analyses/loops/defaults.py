"""Defaults that the command line and the Python function share."""

from hiclear.analyses.call import defaults as call_defaults

FDR = call_defaults.FDR
