"""Drives the real program over HTTP, as its users and their tools do.

A mark such as L1, R2 or Q3 in a docstring names a row of ../shared/field-reports.md.
"""
